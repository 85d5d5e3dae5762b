/* Feeds a trace's events to a carry as they are flushed, for a ring or a summary.
 *
 * A segment is folded before its chunk is passed on. Call all of these inside a guard. A fold's
 * locks come after a lane's and a workspace's, and under them it takes only the clock's. So its
 * user may either freeze it under the trace's lock or take that lock while it is frozen, but not
 * both. */
#ifndef RECORD_FOLD_H
#define RECORD_FOLD_H

#include "carry/carry.h"

struct trace;
struct fold;

/* Set `trace->fold` to it before the trace has a lane. `limit` and `observer` are as in
 * carry_options. Null when out of memory. A forked child has none of its memory: there, forget the
 * pointer and make a new one. */
struct fold *fold_new(struct trace *trace, size_t limit, const struct carry_observer *observer);

/* Once the trace has no lanes. `fold` may be null. */
void fold_free(struct fold *fold);

/* Folds what all threads have committed, and keeps it so until fold_thaw. They go on recording, but
 * wait at their next flush. Sets `time` to one that is later than every folded event, or to
 * INT64_MIN if there is none. An event that is not folded yet may still be earlier. */
struct carry *fold_freeze(struct fold *fold, int64_t *time);
void fold_thaw(struct fold *fold);

/* A stream's chunks before `sequence` are folded, and the first `index` events of that one. */
struct fold_position {
    uint32_t stream, thread;
    uint32_t sequence, index;
};

/* It must be frozen. A stream of events that has no position has either not begun, or has ended
 * with all its chunks appended. */
void fold_visit_positions(struct fold *fold,
                          void (*visit)(void *context, const struct fold_position *position),
                          void *context);

#endif
