/* Counts the waits of a call whose partners are known, and hands it to the replay. */
#include "config.h"

#include "analysis/waits/sync_calls.h"

static inline void hand_to_replay(struct search *search, const struct sync_call *call)
{
    const struct waiter *waiter = call->waiter;

    PUT_RECORD(&search->later[waiter->replayer],
               (struct call_record){RECORD_OF_CALL, waiter->index, call->number, call->edges,
                                    call->useful, call->start, call->end,
                                    call->definition->tracer == TRACER_MPI, call->is_in_run});
}

void sync_call_finish(struct search *search, struct sync_call *call)
{
    struct wait_key key = {call->kind, call->waiter, NULL, call->definition, call->stack};
    int64_t start = call->start;

    if (call->late.thread != NO_THREAD) {
        key.cause = &search->waiters[call->late.thread];
        start = MIN(call->late.time, call->end);
        totals_add(search, &key, call->start, start, UINT64_MAX);
    }
    if (call->late_receiver.thread != NO_THREAD) {
        key.cause = &search->waiters[call->late_receiver.thread];
        key.kind = WAIT_LATE_RECEIVER;
        totals_add(search, &key, start, MIN(call->late_receiver.time, call->end), UINT64_MAX);
    }
    if (likely(!call->is_given_up))
        hand_to_replay(search, call);
    pool_put(&search->calls, call);
}

/* A message that stays in flight would hold up all later calls of its thread, and of those that
 * talk to it. */
static int64_t review_calls(struct search *search)
{
    size_t left = search->calls.count;
    int64_t from = INT64_MAX;

    VEC_FOR_EACH (block, &search->calls.blocks)
        for (struct sync_call *call = block;
             left && call < (struct sync_call *)block + POOL_BLOCK_ITEMS; call++) {
            if (!call->unknown)
                continue;
            left--;
            from = MIN(from, call->start);
            if (call->is_given_up || call->end >= search->given_up)
                continue;
            call->is_given_up = true;
            search->totals.forced += call->needs_partner;
            hand_to_replay(search, call);
        }
    return from;
}

void sync_calls_review(struct search *search)
{
    int64_t from = review_calls(search);

    VEC_FOR_EACH (waiter, &search->own) {
        if (waiter->is.mpi_depth)
            from = MIN(from, waiter->entered.start);
        if (search->wants_path && waiter->told_begin != waiter->is.begin)
            PUT_RECORD(&search->later[waiter->replayer],
                       (struct begin_record){RECORD_OF_BEGIN, waiter->index,
                                             waiter->told_begin = waiter->is.begin});
    }
    search->totals.unsettled_from = from;
    pool_tidy(&search->calls, sizeof(struct sync_call));
}
