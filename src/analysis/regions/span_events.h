/* The general way through a thread's spans: any fields, in any order, with ends that are missing.
 */
#ifndef ANALYSIS_REGIONS_SPAN_EVENTS_H
#define ANALYSIS_REGIONS_SPAN_EVENTS_H

#include "analysis/regions/nested_spans.h"

/* The threads of a process that have one tid. None records its own end. */
struct thread_end {
    size_t count;
    bool was_awaited; /* by a join of the program's, which returned at `time` */
    int64_t time;
};

struct thread_reading {
    struct open_regions open;
    struct counted_clock clock;
    struct selection *range;
    const char *heap, *other_heap; /* the one that counts, and the latest that does not */
    int64_t time, last_time;       /* up to which it has charged, and of the latest event */
    bool is_main, is_worker;
    unsigned tracers; /* a bit for each that it has spans of */
    /* How many spans never end, by their key. A first reading finds them, once it matters. */
    struct table *unended;
    bool is_first, knows_unended;
    const struct thread *thread;
    struct counted_clock first_clock;
    int64_t process_end;
    struct table *thread_ends; /* by tid */
    struct thread_end *joining;
    struct nested_spans *nested;
};

/* Spans with the same name and begin can stand for each other. */
uint64_t span_events_unended_key(const struct open_regions *open, const struct open_span *span);

/* Charges the time up to this one. No edge of the clock may lie between. */
void span_events_advance(struct thread_reading *reading, int64_t time);

/* Tells the watcher of a stretch that ends at `time`. `nested` is the quick way's innermost region,
 * or null. */
void span_events_show_time(const struct thread_reading *reading, const struct region_tally *nested,
                           int64_t time, uint64_t length);

/* Takes a begin or an end. */
void span_events_take(struct thread_reading *reading, const litl_event_t *event);

/* Ends a span whose end is not read. Gives whether any of it counts. */
bool span_events_end_early(struct thread_reading *reading, const struct open_span *span,
                           bool is_unended);

/* At a pause or a loss: ends the spans whose ends it has taken. */
void span_events_interrupt(struct thread_reading *reading, bool is_loss);

#endif
