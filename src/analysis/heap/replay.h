/* Feeds a trace's events to a live heap, and stops where it is asked to. */
#ifndef ANALYSIS_HEAP_REPLAY_H
#define ANALYSIS_HEAP_REPLAY_H

#include "analysis/heap/live_heap.h"
#include "analysis/heap/moment.h"
#include "analysis/heap/subject.h"

/* Where a process has a mark. */
struct sighting {
    uint64_t count;
    uint64_t step; /* 0 if it has not that occurrence */
    int64_t time;
};

/* Only one at a time may be reading an input. */
struct replay {
    struct live_heap live_heap;
    const struct subject *subject;
    int64_t origin;      /* what relative times count from */
    int64_t first, last; /* the stretch that it covers */
    int64_t time;        /* where it stands */
    bool is_at_end;

    /* If set, is called for each mark. */
    void (*on_mark)(void *context, const litl_event_t *event);
    void *context;

    const struct moment *sought;
    struct sighting *sightings; /* for each space */
    struct cursor cursor;
    const litl_event_t *waiting;
};

/* If `sought` is a mark, the replay looks out for it. */
void replay_open(struct replay *replay, const struct subject *subject, const struct moment *sought);
void replay_close(struct replay *replay);

/* Enters the events up to this time, and at it. */
void replay_until(struct replay *replay, int64_t time);

/* Enters the rest. Returns 0, or reports that there are no allocations or no such mark. */
int replay_finish(struct replay *replay);

/* Takes a new replay to the moment that a finished one has sought. At a mark, each process stops at
 * its own, and those without it where the last one does. */
void replay_revisit(struct replay *replay, const struct replay *whole);

/* When the moment that a finished replay has sought was, for one space or, with null, for all. */
int64_t replay_time_of_sought(const struct replay *whole, const struct process_heap *process_heap);

/* Whether that moment is the end, or a time that is no earlier. */
bool replay_seeks_end(const struct replay *whole);

/* At the end, every process counts as it was at its own end. Before, only those that are running.
 */
static inline bool replay_counts(const struct replay *replay,
                                 const struct process_heap *process_heap)
{
    if (!process_heap->member || !replay->is_at_end)
        return process_heap->member && !process_heap->is_gone;
    return !process_heap->is_replaced || process_heap->end > replay->last;
}

/* Where the replay stands. */
struct amount replay_live(const struct replay *replay, const struct stack_total *stack_total);

#endif
