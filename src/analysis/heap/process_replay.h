/* Replays one process alone, for one stretch of time after another. */
#ifndef ANALYSIS_HEAP_PROCESS_REPLAY_H
#define ANALYSIS_HEAP_PROCESS_REPLAY_H

#include "analysis/heap/heap_events.h"
#include "analysis/heap/mark_counts.h"
#include "analysis/heap/process_heap.h"

struct process_replay {
    struct process_heap *heap;
    const struct moment *mark; /* to look out for; may be null */

    /* If it is long, it decodes into memory of its own, `ahead`, so that a thread can do that. */
    bool reads_ahead;

    bool has_first; /* it goes on from a copy, with the events from this time */
    int64_t first;

    /* It takes no event after either of these. If it stops at its own mark, it never ends. */
    int64_t last;
    uint64_t last_step;
    bool stops_at_mark;

    /* The next run stops after this time or this step. */
    int64_t until;
    uint64_t until_step;

    int64_t next; /* no event is left that is earlier; once all are read, when it ends */
    bool has_started, is_read;
    struct heap_events events;
    struct read_ahead *ahead;
    struct memory_point *points; /* that a summary has in place of events */
    size_t point_count;
    uint64_t recent_steps; /* for the round's use */

    uint64_t mark_count, mark_step; /* the step is 0 if it lacks the occurrence that is sought */
    int64_t mark_time;
    bool counts_marks;
    struct mark_counts marks;
};

/* Enters events in the heap, which logs its changes. It writes only to the replay, its heap and
 * `context`, which must be the same each time. */
void process_replay_run(struct process_replay *replay, struct read_context *context);

/* Starts or ends a thread that decodes for it into 4 MiB, if it has `ahead`. */
void process_replay_set_thread(struct process_replay *replay, bool has_thread);

/* Leaves the heap. It may come more than once. */
void process_replay_close(struct process_replay *replay);

#endif
