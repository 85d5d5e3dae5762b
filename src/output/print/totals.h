/* Adds up the events that pass a filter, in no order of time, on as many threads as the set allows.
 */
#ifndef OUTPUT_PRINT_TOTALS_H
#define OUTPUT_PRINT_TOTALS_H

#include "analysis/filter/filter.h"

/* A part is a zeroed struct of `size` bytes, which counts some of the trace's threads. Neither the
 * parts nor their order depend on the number of jobs. */
struct totals {
    size_t size;
    void *sum;

    /* Both give false when out of memory. The first takes all of the selection's events. */
    bool (*count)(void *part, struct selection *selection);
    bool (*add)(void *sum, const void *part);
    void (*free_part)(void *part); /* what it points to */
};

/* False when out of memory. */
bool totals_count(struct trace_set *input, struct filter *filter, const struct totals *totals);

#endif
