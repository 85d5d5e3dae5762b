/* A carry as its own files see it. */
#ifndef CARRY_STATE_H
#define CARRY_STATE_H

#include "carry/heap.h"
#include "carry/mpi.h"
#include "carry/thread.h"

struct carry {
    struct carry_options options;
    struct carry_observer observer; /* all null if there is none */
    struct pool pool;
    struct code_cache codes;

    struct map threads; /* by number */
    struct thread_state *recent;
    size_t ended_count, sweep_at;
    uint64_t dropped_spans, lost_events; /* of threads that have ended */

    struct heaps heaps;
    struct store store;
    struct map counters; /* by code */
    struct stored_event *pause, *resumption;
    struct map waited; /* by address: the objects that threads wait for */
    struct carry_mpi *mpi;
};

/* Null if it is not known. */
static inline struct thread_state *carry_find_thread(struct carry *carry, uint32_t number)
{
    if (unlikely(!carry->recent || carry->recent->public.number != number))
        carry->recent = map_get(&carry->threads, number);
    return carry->recent;
}

void carry_take_wait(struct carry *carry, const struct carry_event *event,
                     const struct code_info *info, const struct carry_event *begin);

/* Gives each carried event that is no block and no range, in any order, and some twice. */
void carry_visit_stored(struct carry *carry,
                        void (*visit)(void *context, const struct carry_event *event),
                        void *context);

#endif
