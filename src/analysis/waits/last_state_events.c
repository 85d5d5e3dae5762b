/* Follows each thread's open spans, calls and locks to the end. */
#include "config.h"

#include "analysis/waits/last_state.h"

static void keep_side(struct last_state *state, const struct message_side *side, bool is_receive,
                      enum message_status status)
{
    const struct mpi_rank *peer = ranks_peer(&state->rounds.messages.ranks, side->rank, side->peer);
    bool is_open = !side->completed.thread && side->posted.thread;
    bool is_answered = status <= MESSAGE_OUTSIDE;

    if (!is_open &&
        (is_receive || is_answered || status == MESSAGE_UNCOUNTED || !state->rounds.is_last)) {
        if (is_receive && status == MESSAGE_UNKNOWN && peer &&
            side->completed.time >= peer->process->info.kept_from)
            state->is_behind[peer->index] = true;
        return;
    }
    if (!state->rounds.is_last || side->rank->is_cut)
        return;
    state->has_failed |= !vec_push(
        &state->operations,
        (struct operation){side->rank, side->posted.thread, side->posted.request,
                           is_receive ? OPERATION_RECEIVE : OPERATION_SEND, is_open, is_answered,
                           status == MESSAGE_UNCOUNTED, .group.comm = side->comm,
                           .peer = side->peer, .tag = side->tag});
}

void last_state_take_message(void *context, const struct message *message)
{
    const struct last_state *state = context;

    /* Until the end, a side with no completion has been freed, and nobody waits for it. */
    if (message->status >= MESSAGE_CANCELLED ||
        (message->status <= MESSAGE_RACED && !state->rounds.is_last))
        return;
    if (message->send && !message->is_send_elsewhere)
        keep_side(context, message->send, false, message->status);
    if (message->receive && !message->is_receive_elsewhere)
        keep_side(context, message->receive, true, message->status);
}

/* Open collectives are kept by request, and a blocking one by its thread. */
static void take_collective(struct last_state *state, const struct mpi_rank *rank,
                            const litl_event_t *event, const struct traced_call *call)
{
    unsigned code = call->definition->operation;
    int64_t request = call_number(call, MPI_FIELD_REQUEST, -1);
    uint64_t by_request = key_with(key_with(0, rank->index), (uint64_t)request);
    uint64_t by_thread = key_with(key_with(1, (uintptr_t)event->thread), (uint64_t)call->start);
    struct member_state *member;
    struct operation *operation;
    struct group_name name;

    uint64_t skipped =
        code == MPI_OP_SKIPPED || code == MPI_OP_COUNT ? group_skipped(rank, call, &name) : 0;
    if (skipped &&
        (member = last_state_entry(state, &state->members, member_key(name, rank), sizeof *member)))
        member->entered += skipped;
    if (code == MPI_OP_SKIPPED || (code >= MPI_OP_REQUEST_FREE && code <= MPI_OP_CANCELLED))
        free(table_remove(&state->requests, by_request));
    if (!group_name_of(rank, code, call, &name))
        return;
    if (event->kind != LITL_KIND_END &&
        (member =
             last_state_entry(state, &state->members, member_key(name, rank), sizeof *member)) &&
        (operation = last_state_entry(state, &state->requests, by_thread, sizeof *operation)))
        *operation = (struct operation){rank,
                                        (const struct thread *)event->thread,
                                        -1,
                                        OPERATION_COLLECTIVE,
                                        true,
                                        .group = name,
                                        .peer = call_number(call, MPI_FIELD_ROOT, MPI_PEER_NONE),
                                        .number = member->entered++,
                                        .code = member->code = code};
    if (event->kind == LITL_KIND_BEGIN || !(operation = table_remove(&state->requests, by_thread)))
        return;
    operation->request = request;
    free(table_remove(&state->requests, by_request));
    if (request < 0 || !table_put(&state->requests, by_request, operation)) {
        state->has_failed |= request >= 0;
        free(operation);
    }
}

void last_state_take_call(void *context, const struct mpi_rank *rank, const litl_event_t *event,
                          const struct traced_call *call)
{
    struct last_state *state = context;
    struct thread_state *thread = state->current;

    thread->rank = rank;
    take_collective(state, rank, event, call);
    if (event->kind == LITL_KIND_BEGIN) {
        state->has_failed |= !vec_push(&thread->mpi_calls, *call);
    } else if (event->kind == LITL_KIND_END) {
        thread->mpi_calls.count -= call->has_begin && thread->mpi_calls.count;
        thread->place.is_polling = call_has(call, MPI_FIELD_COUNT);
    }
}

static void take_thread_call(struct last_state *state, const litl_event_t *event)
{
    const struct thread *thread = state->current->place.thread;
    const struct traced_call *call =
        call_decode(&state->thread_decoder, &state->current->thread_calls, event);
    bool is_begin = event->kind == LITL_KIND_BEGIN;
    struct lock_state *lock;
    int64_t *join;

    if ((state->has_failed |= !call))
        return;
    const struct definition *definition = call->definition;
    uint64_t key = object_key(thread->process, call), tid = thread->info.tid;
    if (is_omp(definition, OMP_OP_PARALLEL) && !is_begin &&
        call_number(call, THREAD_FIELD_PRIMARY, 0) == (int64_t)tid) {
        if ((join = last_state_entry(state, &state->joins, team_key(thread->process, call),
                                     sizeof *join)))
            *join = event->time;
    } else if (is_omp(definition, OMP_OP_ACQUIRE) && !is_begin) {
        if ((lock = last_state_entry(state, &state->locks, key, sizeof *lock)))
            *lock = (struct lock_state){tid, lock->holder == tid ? lock->depth + 1 : 1};
    } else if ((is_omp(definition, OMP_OP_RELEASE) || is_omp(definition, OMP_OP_HELD)) &&
               !is_begin) {
        if ((lock = table_get(&state->locks, key)) && lock->holder == tid && !--lock->depth)
            free(table_remove(&state->locks, key));
    } else if (definition->tracer == TRACER_PTHREAD && definition->operation >= PTHREAD_OP_MUTEX &&
               definition->operation <= PTHREAD_OP_WRITE_LOCK &&
               !call_has(call, THREAD_FIELD_ERROR) &&
               (lock = last_state_entry(state, &state->locks, key, sizeof *lock))) {
        lock->holder = is_begin ? (uint64_t)call_number(call, THREAD_FIELD_HOLDER, 0)
                       : definition->operation == PTHREAD_OP_READ_LOCK ? 0
                                                                       : tid;
    }
}

static void take_span(struct last_state *state, struct thread_state *thread,
                      const litl_event_t *event)
{
    const struct open_span *span = NULL;

    thread->place.is_polling = false;
    if (event->kind == LITL_KIND_END) {
        state->has_failed |= !spans_end(&thread->spans, event->name, &span);
        /* Before the kept part, others may have followed it unseen. */
        if (span && event->time >= thread->place.thread->process->info.kept_from)
            thread->place.previous = thread->by_slot.items[spans_slot(&thread->spans, span)];
        thread->place.since = event->time;
    } else if (vec_reserve(&thread->by_slot, thread->spans.pool.count + 1) &&
               (span = spans_begin(&thread->spans, event->name))) {
        thread->by_slot.items[spans_slot(&thread->spans, span)] =
            (struct entered_span){event->name, event->stack, event->time, NULL};
    } else {
        state->has_failed = true;
    }
}

void last_state_take_event(void *context, const litl_event_t *recorded)
{
    struct last_state *state = context;
    const litl_event_t *event =
        state->filter.codes ? last_state_apply_codes(state, recorded) : recorded;
    const struct definition *definition = event_definition(event);
    struct thread_state *thread = state->current;

    if (!thread || &thread->place.thread->info != event->thread)
        state->current = thread = table_get(&state->by_thread, (uintptr_t)event->thread);
    if (!thread->has_events) {
        const struct thread *own = thread->place.thread;

        thread->has_events = true;
        thread->place.since = event->time;
        state->has_failed |=
            !table_put(&state->by_tid, tid_key(own->process, own->info.tid), thread);
    }
    if (event->kind == LITL_KIND_BEGIN || event->kind == LITL_KIND_END) {
        state->has_spans = true;
        take_span(state, thread, event);
    }
    if (definition && definition->tracer == TRACER_CPU &&
        thread->place.thread->process->kept.is_attached)
        older_call_take(thread, event);
    else if (definition &&
             (definition->tracer == TRACER_OMP || definition->tracer == TRACER_PTHREAD))
        take_thread_call(state, event);
    else if (messages_take(&state->rounds.messages, event))
        state->has_failed = true;
    state->rounds.has_failed |= state->has_failed;
}

/* LLVM's runtime tells a worker of a region's end only when it next wakes. Gives the time from
 * which its open spans have really ended. */
static int64_t drop_joined_region(const struct last_state *state, struct thread_state *thread)
{
    for (size_t i = 0; i < thread->thread_calls.count; i++) {
        const struct traced_call *call = &thread->thread_calls.items[i];
        const int64_t *join =
            table_get(&state->joins, team_key(thread->place.thread->process, call));

        if (is_omp(call->definition, OMP_OP_PARALLEL) && join && *join > call->start) {
            thread->thread_calls.count = i;
            thread->place.previous =
                (struct entered_span){call->definition->name, call->stack, call->start, NULL};
            thread->place.since = *join;
            return call->start;
        }
    }
    return INT64_MAX;
}

void last_state_list_spans(struct last_state *state, struct thread_state *thread)
{
    struct thread_place *place = &thread->place;
    int64_t joined = drop_joined_region(state, thread);

    for (const struct open_span *span = spans_innermost(&thread->spans); span;
         span = span->below ? &thread->spans.pool.items[span->below - 1] : NULL) {
        struct entered_span entered = thread->by_slot.items[spans_slot(&thread->spans, span)];

        state->has_failed |= entered.start < joined && !vec_push(&place->inside, entered);
    }
    if (place->inside.count)
        place->since = place->inside.items->start;
    for (size_t i = 0, j = place->inside.count; i + 1 < j; i++) {
        struct entered_span span = place->inside.items[--j];

        place->inside.items[j] = place->inside.items[i];
        place->inside.items[i] = span;
    }
}
