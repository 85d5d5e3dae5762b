/* Keeps a scale true to CLOCK_MONOTONIC_RAW as a run goes on, without ever sleeping.
 *
 * A correction never changes the time of a tick from before the previous check. So all threads
 * convert alike, whenever they flush, and events keep the counter's order across threads. */
#ifndef RECORD_CALIBRATE_H
#define RECORD_CALIBRATE_H

#include <stdbool.h>

#include "base/counter.h"
#include "format/scale.h"

struct calibration {
    struct scale scale;
    struct clock_pair anchor; /* rates are measured from here */
    uint64_t baseline;        /* ticks over which the present rate was measured */
    uint64_t checked;         /* ticks up to here have their final times */
};

void calibrate_start(struct calibration *calibration);

/* Makes the times of all earlier ticks final. True if that changed the scale. */
bool calibrate_check(struct calibration *calibration);

#endif
