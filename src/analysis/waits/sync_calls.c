/* Counts the waits of a call whose partners are known, and hands it to the replay. */
#include "config.h"

#include "analysis/waits/sync_calls.h"

#include "analysis/waits/call_replay_state.h"

void sync_call_end_spin(struct sync_call *call)
{
    const struct definition *definition = call->definition;

    call->is_poll |=
        definition->tracer == TRACER_MPI && !strncmp(definition->name, "MPI_I", 5) &&
        (definition->operation == MPI_OP_PROBE || definition->operation == MPI_OP_MATCHED_PROBE);
    if (call->is_poll && continues_spin(call->waiter, call->start))
        call->held_since = call->late.time = call->late_receiver.time = call->waiter->spin_start;
    call->waiter->has_spun = false;
}

void sync_call_put_edge(struct search *search, struct sync_call *call, const struct call_mark *mark)
{
    call->edges++;
    PUT_RECORD(&search->later[search->waiters[mark->thread].replayer],
               (struct edge_record){RECORD_OF_EDGE, call->waiter->index, call->number, *mark});
}

ALWAYS_INLINE struct call_record record_of(const struct sync_call *call, uint32_t dependency_count,
                                           uint64_t join_key, uint32_t join_total)
{
    return (struct call_record){
        RECORD_OF_CALL,  call->waiter->index, call->number,
        call->edges,     dependency_count,    call->definition->tracer == TRACER_MPI,
        call->is_in_run, join_total,          join_key,
        call->useful,    .end = call->end};
}

ALWAYS_INLINE void hand_to_replay(struct search *search, const struct sync_call *call,
                                  uint64_t join_key, uint32_t join_total)
{
    const struct waiter *waiter = call->waiter;
    struct replayed_thread *thread = &search->replay->threads[waiter->index];
    struct packet *packet = &search->later[waiter->replayer];
    uint32_t count = 0;

    if (waiter->is_replayed_here) {
        for (struct dependency *each = call->dependencies, *next; each; each = next) {
            next = each->next;
            count += search_check(search, vec_push(&thread->marks, each->from));
            pool_put(&search->dependencies, each);
        }
        const struct call_record record = record_of(call, count, join_key, join_total);
        call_replay_add(search, &record, call->held_since);
        return;
    }
    for (const struct dependency *each = call->dependencies; each; each = each->next)
        count++;
    PUT_RECORD(packet, record_of(call, count, join_key, join_total));
    if (search->wants_path)
        PUT_RECORD(packet, call->held_since);
    for (struct dependency *each = call->dependencies, *next; each; each = next) {
        next = each->next;
        PUT_RECORD(packet,
                   (struct mark_record){each->from.thread, each->from.number, each->from.useful});
        if (search->wants_path)
            PUT_RECORD(packet, each->from.start);
        pool_put(&search->dependencies, each);
    }
}

ALWAYS_INLINE void count(struct search *search, const struct sync_call *call, enum wait_kind kind,
                         struct arrival late, int64_t start)
{
    const struct wait_key key = {kind, call->waiter, &search->waiters[late.thread],
                                 call->definition, call->stack};

    if (likely(!call->is_poll))
        totals_add_whole(search, &key, start, MIN(late.time, call->end));
    else if (call->held_since != call->start)
        totals_add_spin(search, &key, start, MIN(late.time, call->end));
}

ALWAYS_INLINE void finish(struct search *search, struct sync_call *call, uint64_t join_key,
                          uint32_t join_total)
{
    if (likely(!call->is_given_up))
        hand_to_replay(search, call, join_key, join_total);
    if (call->late.thread != NO_THREAD)
        count(search, call, call->kind, call->late, call->held_since);
    if (call->late_receiver.thread != NO_THREAD && call->late_receiver.time > call->late.time)
        count(search, call, WAIT_LATE_RECEIVER, call->late_receiver, call->late.time);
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
            from = MIN(from, call->held_since);
            put_dependencies(search, call);
            if (call->is_given_up || call->end >= search->given_up)
                continue;
            call->is_given_up = true;
            search->totals.forced += call->needs_partner && call->end >= search->kept.from;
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
        if (continues_spin(waiter,
                           waiter->is.mpi_depth ? waiter->entered.start : search->rounds.now))
            from = MIN(from, waiter->spin_start);
        if (search->wants_path && waiter->told_begin != waiter->is.begin)
            PUT_RECORD(&search->later[waiter->replayer],
                       (struct begin_record){RECORD_OF_BEGIN, waiter->index,
                                             waiter->told_begin = waiter->is.begin});
    }
    search->totals.unsettled_from = from;
    pool_tidy(&search->calls, sizeof(struct sync_call));
}
