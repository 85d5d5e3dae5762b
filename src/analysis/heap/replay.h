/* Replays a heap of a job, and stops where it is asked to.
 *
 * Each process is replayed alone. But the job's peak needs to know what all held at each instant,
 * and a record of that for a whole run would be larger than the trace. So the work goes in rounds:
 * the processes log their changes, and those up to a time that all have passed are combined and
 * dropped.
 * The result is that of all events in the order of time, with ties in the order of processes.
 *
 * The input's threads and workers share the ranks. Workers all make the same calls, and stop at the
 * first that fails. See gather.h for what worker 0 has in the end. */
#ifndef ANALYSIS_HEAP_REPLAY_H
#define ANALYSIS_HEAP_REPLAY_H

#include "analysis/heap/round.h"
#include "analysis/heap/scope.h"

/* It must not move. Only one at a time may be reading an input. */
struct replay {
    struct live_heap live_heap;
    const struct heap_scope *scope;
    const struct moment *sought;
    int64_t origin;      /* what relative times count from */
    int64_t first, last; /* the stretch that it covers */
    int64_t time;        /* where it stands */
    int64_t kept_from;   /* see kept_start.h; INT64_MIN for a whole run */
    bool is_before_kept, is_at_end, is_added_up;

    struct process_replay *processes; /* by index */
    struct round round;
    uint64_t steps;
};

/* If `sought` is a mark, the replay looks out for it. A lack of memory, here or later, is reported
 * by replay_finish or replay_revisit. */
void replay_open(struct replay *replay, const struct heap_scope *scope,
                 const struct moment *sought);
void replay_close(struct replay *replay);

/* Enters the events up to this time, and at it. */
void replay_until(struct replay *replay, int64_t time);

/* Enters the rest. Returns 0, or reports that there are no allocations, no such mark, or that the
 * moment is not kept. */
int replay_finish(struct replay *replay);

/* Its two failures. */
int replay_report_no_heap(const struct replay *replay);
int replay_report_no_mark(const struct replay *replay);

/* Takes a new replay to the moment that a finished one has sought. At a mark, each process stops at
 * its own, and those without it where the last one does. Returns 0 or reports a failure. */
int replay_revisit(struct replay *replay, const struct replay *whole);

/* When the moment that a finished replay has sought was, for one process or, with null, for all. */
int64_t replay_time_of_sought(const struct replay *whole, const struct process_heap *process_heap);

/* The process that comes to the mark last; null if none does. */
const struct process_replay *replay_last_at_mark(const struct replay *whole);

/* By stack total, the blocks that were live at that moment and are never freed. To be freed; null
 * when out of memory. */
struct amount *replay_find_leaks(const struct replay *whole);

/* Whether that moment is the end, or a time that is no earlier. */
bool replay_seeks_end(const struct replay *whole);

/* At the end, every process counts as it was at its own end. Before, only those that are running.
 */
static inline bool replay_counts(const struct replay *replay,
                                 const struct process_heap *process_heap)
{
    if (!process_heap->rank_total || !replay->is_at_end)
        return process_heap->rank_total && !process_heap->is_gone;
    return !process_heap->is_replaced || process_heap->end > replay->last;
}

/* Where the replay stands. */
static inline struct amount replay_live(const struct replay *replay,
                                        const struct stack_total *total)
{
    return total->origin.flags & ORIGIN_IS_SUM ||
                   replay_counts(replay, &replay->live_heap.process_heaps[total->process_heap])
               ? total->live
               : (struct amount){0};
}

#endif
