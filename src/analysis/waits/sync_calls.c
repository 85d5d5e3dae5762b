/* Counts the waits of a call whose partners are known, and hands it to the replay. */
#include "config.h"

#include "analysis/waits/sync_calls.h"

#include "analysis/waits/call_replay_state.h"

void sync_call_put_edge(struct search *search, struct sync_call *call, const struct call_mark *mark)
{
    call->edges++;
    PUT_RECORD(&search->later[search->waiters[mark->thread].replayer],
               (struct edge_record){RECORD_OF_EDGE, call->waiter->index, call->number, *mark});
}

ALWAYS_INLINE void hand_to_replay(struct search *search, const struct sync_call *call,
                                  uint64_t join_key, uint32_t join_total)
{
    const struct waiter *waiter = call->waiter;
    struct call_record record = {RECORD_OF_CALL,
                                 waiter->index,
                                 call->number,
                                 call->edges,
                                 0,
                                 join_total,
                                 join_key,
                                 call->useful,
                                 call->start,
                                 call->end,
                                 call->definition->tracer == TRACER_MPI,
                                 call->is_in_run};

    if (waiter->is_replayed_here) {
        struct replayed_thread *thread = &search->replay->threads[waiter->index];

        for (struct dependency *each = call->dependencies, *next; each; each = next) {
            next = each->next;
            record.dependency_count += search_check(search, vec_push(&thread->marks, each->from));
            pool_put(&search->dependencies, each);
        }
        call_replay_add(search, &record);
        return;
    }
    struct packet *packet = &search->later[waiter->replayer];
    for (const struct dependency *each = call->dependencies; each; each = each->next)
        record.dependency_count++;
    PUT_RECORD(packet, record);
    for (struct dependency *each = call->dependencies, *next; each; each = next) {
        next = each->next;
        PUT_RECORD(packet, each->from);
        pool_put(&search->dependencies, each);
    }
}

ALWAYS_INLINE void finish(struct search *search, struct sync_call *call, uint64_t join_key,
                          uint32_t join_total)
{
    struct wait_key key = {call->kind, call->waiter, NULL, call->definition, call->stack};
    int64_t start = call->start;

    if (likely(!call->is_given_up))
        hand_to_replay(search, call, join_key, join_total);
    if (call->late.thread != NO_THREAD) {
        key.cause = &search->waiters[call->late.thread];
        start = MIN(call->late.time, call->end);
        totals_add_whole(search, &key, call->start, start);
    }
    if (call->late_receiver.thread != NO_THREAD && call->late_receiver.time > start) {
        key.cause = &search->waiters[call->late_receiver.thread];
        key.kind = WAIT_LATE_RECEIVER;
        totals_add_whole(search, &key, start, MIN(call->late_receiver.time, call->end));
    }
    pool_put(&search->calls, call);
}

void sync_call_finish(struct search *search, struct sync_call *call)
{
    finish(search, call, 0, 0);
}

void sync_call_settle_in_join(struct search *search, struct sync_call *call, uint64_t key,
                              uint32_t total)
{
    call->unknown = 0;
    finish(search, call, key, total);
}

/* By the time that the call is handed over, the replay may have forgotten their marks. */
static void put_dependencies(struct search *search, struct sync_call *call)
{
    for (struct dependency *each; (each = call->dependencies);
         pool_put(&search->dependencies, each)) {
        call->dependencies = each->next;
        sync_call_put_edge(search, call, &each->from);
    }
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
            put_dependencies(search, call);
            if (call->is_given_up || call->end >= search->given_up)
                continue;
            call->is_given_up = true;
            search->totals.forced += call->needs_partner;
            hand_to_replay(search, call, 0, 0);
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
