/* The general way through a thread's spans: any fields, in any order, with ends that are missing.
 */
#ifndef ANALYSIS_REGIONS_SPAN_EVENTS_H
#define ANALYSIS_REGIONS_SPAN_EVENTS_H

#include "analysis/regions/nested_spans.h"

struct thread_reading {
    struct open_regions open;
    struct counted_clock clock;
    struct selection *range;
    const char *heap, *other_heap; /* the one that counts, and the latest that does not */
    int64_t time, last_time;       /* up to which it has charged, and of the latest event */
    bool is_main, is_worker;
    unsigned tracers; /* a bit for each that it has spans of */
    /* By number: the spans that never end. A first reading finds them, if it can matter. */
    struct table *unended;
    bool is_first;
    struct nested_spans *nested;
};

/* Charges the time up to this one. No edge of the clock may lie between. */
void span_events_advance(struct thread_reading *reading, int64_t time);

/* Takes a begin or an end. */
void span_events_take(struct thread_reading *reading, const litl_event_t *event);

/* Ends a span whose end is not read. Gives whether any of it counts. */
bool span_events_end_early(struct thread_reading *reading, const struct open_span *span,
                           bool is_unended);

/* At a pause or a loss: ends the spans whose ends it has taken. */
void span_events_interrupt(struct thread_reading *reading, bool is_loss);

#endif
