/* Follows each thread's open spans, calls and locks to the end. */
#include "config.h"

#include "analysis/common/process_ends.h"
#include "analysis/waits/last_state.h"
#include "analysis/waits/missing_calls.h"

static void keep_side(struct last_state *state, const struct message_side *side, bool is_receive,
                      enum message_status status)
{
    const struct mpi_rank *peer = ranks_peer(&state->rounds.messages.ranks, side->rank, side->peer);

    if (side->completed.thread &&
        (is_receive || status <= MESSAGE_RACED || !state->rounds.is_last)) {
        if (is_receive && status == MESSAGE_UNKNOWN && peer)
            state->is_behind[peer->index] = true;
        return;
    }
    if (!state->rounds.is_last || side->rank->is_cut)
        return;
    state->has_failed |= !vec_push(
        &state->operations,
        (struct operation){side->rank, side->posted.thread, side->posted.request,
                           is_receive ? OPERATION_RECEIVE : OPERATION_SEND, !side->completed.thread,
                           status <= MESSAGE_RACED, .group.comm = side->comm, .peer = side->peer,
                           .tag = side->tag});
}

static void on_message(void *context, const struct message *message)
{
    const struct last_state *state = context;

    /* Until the end, a side with no completion has been freed, and nobody waits for it. */
    if (message->status > MESSAGE_UNKNOWN ||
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

    uint64_t skipped = code == MPI_OP_SKIPPED ? group_skipped(rank, call, &name) : 0;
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

static void on_call(void *context, const struct mpi_rank *rank, const litl_event_t *event,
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
        if (span)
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

static void take_event(void *context, const litl_event_t *recorded)
{
    struct last_state *state = context;
    const litl_event_t *event =
        state->filter.codes ? codes_apply(state->filter.codes, recorded) : recorded;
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
    if (definition && (definition->tracer == TRACER_OMP || definition->tracer == TRACER_PTHREAD))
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

static void list_open_spans(struct last_state *state, struct thread_state *thread)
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

static void name_sites(struct last_state *state, struct calls *calls)
{
    for (size_t i = 0; calls && i < state->thread_count; i++) {
        struct thread_place *place = &state->threads[i].place;

        for (size_t n = 0; n < place->inside.count; n++)
            place->inside.items[n].site =
                call_site(calls, place->thread, place->inside.items[n].stack);
        if (!place->inside.count || place->is_polling)
            place->previous.site = call_site(calls, place->thread, place->previous.stack);
    }
}

static void settle_end(struct thread_state *thread, int64_t until, const struct process_end *ends)
{
    struct thread_place *place = &thread->place;
    const struct process *process = place->thread->process;
    int64_t end = ends[process->index].time;

    thread->is_running = process->info.ending == LITL_ENDING_RUNNING && end < until;
    thread->is_over =
        process->info.ending == LITL_ENDING_FINISHED && end <= until && !process->info.signal;
    place->is_at_least = ends[process->index].is_missing && end < until;
    place->ns = ns_between(place->since, MIN(end, until));
}

static void list_threads(struct last_state *state, struct where *where, const struct filter *filter)
{
    where->is_over = true;
    for (struct thread_state *each = state->threads; each < state->threads + state->thread_count;
         each++) {
        where->is_over &= each->is_over;
        if (!each->has_events || !filter_wants_thread(filter, each->place.thread))
            continue;
        if (vec_push(&where->threads, each->place))
            each->place.inside.items = NULL;
        else
            state->has_failed = true;
    }
}

static bool open_state(struct last_state *state, const struct trace_set *set)
{
    if (!(state->is_behind = array_alloc(state->rounds.messages.ranks.list.count, sizeof(bool))) ||
        !(state->threads = array_alloc(set->threads.count, sizeof *state->threads)))
        return false;
    state->rounds.messages.on_call = on_call;
    VEC_FOR_EACH (thread, &set->threads) {
        state->threads[state->thread_count].place.thread = thread;
        if (!table_put(&state->by_thread, (uintptr_t)thread,
                       &state->threads[state->thread_count++]))
            return false;
    }
    return true;
}

static void free_state(struct last_state *state)
{
    for (size_t i = 0; i < state->thread_count; i++) {
        struct thread_state *each = &state->threads[i];

        spans_free(&each->spans);
        free(each->place.inside.items);
        free(each->by_slot.items);
        free(each->mpi_calls.items);
        free(each->thread_calls.items);
    }
    table_free(&state->by_thread, NULL);
    table_free(&state->by_tid, NULL);
    table_free(&state->members, free);
    table_free(&state->requests, free);
    table_free(&state->locks, free);
    table_free(&state->joins, free);
    call_decoder_free(&state->thread_decoder);
    rounds_free(&state->rounds);
    filter_give_back(&state->filter, NULL);
    free(state->operations.items);
    free(state->is_behind);
    free(state->threads);
    free(state);
}

struct where_job {
    struct trace_set *set;
    const struct filter *filter;
    struct calls *calls;
    int64_t until;
    struct last_state *kept; /* worker 0's */
};

/* A cursor takes its last time as its threads are added. */
static void stop_at(struct rounds *rounds, int64_t until)
{
    for (size_t i = rounds->first; until < INT64_MAX && i < rounds->end; i++) {
        struct cursor *cursor = &rounds->readings[i - rounds->first].cursor;

        cursor_clear(cursor);
        cursor->has_last = true;
        cursor->last = until - (until > INT64_MIN);
        VEC_FOR_EACH (thread, &rounds->set->processes.items[i]->threads)
            rounds->has_failed |= !cursor_add(cursor, thread, INT64_MIN, false);
    }
}

static bool read_share(struct last_state *state, const struct where_job *job)
{
    struct rounds *rounds = &state->rounds;

    if (!rounds_open(rounds, on_message))
        return false;
    rounds->has_failed |=
        !filter_borrow(&state->filter, job->filter) || !open_state(state, job->set);
    stop_at(rounds, job->until);
    if (!rounds_read_all(rounds))
        return false;
    for (size_t i = 0; i < state->thread_count; i++)
        list_open_spans(state, &state->threads[i]);
    for (size_t i = 0; i < state->requests.capacity; i++)
        if (state->requests.slots[i].value)
            state->has_failed |=
                !vec_push(&state->operations, *(struct operation *)state->requests.slots[i].value);
    return rounds_end(rounds);
}

/* Workers that are programs name their own stacks. Threads share one namer, and leave that. */
static int work(struct workers *workers, void *context)
{
    struct where_job *job = context;
    struct last_state *state = calloc(1, sizeof *state);

    if (!state)
        return report_no_memory(workers->report);
    state->rounds = (struct rounds){job->set, workers, take_event, .context = state};
    state->thread_decoder = thread_decoder();
    bool is_fine = read_share(state, job);
    if (is_fine && job->set->workers)
        name_sites(state, job->calls);
    is_fine = is_fine && last_state_gather(state, job->calls);
    if (workers->index)
        free_state(state);
    else
        job->kept = state;
    return is_fine ? 0 : -ENOMEM;
}

static void judge(struct last_state *state, const struct where_job *job, struct where *where)
{
    struct process_end *ends = process_ends_find(job->set);

    where->has_spans = state->has_spans;
    where->gaps = missing_calls_note(job->set, &state->rounds.messages.ranks,
                                     state->rounds.was_paused, &where->notes);
    if (where->gaps & (1u << GAP_LOST | 1u << GAP_DAMAGE | 1u << GAP_PAUSE))
        notes_add(&where->notes, "a thread may have left a span whose end is missing.");
    if (!job->set->workers)
        name_sites(state, job->calls);
    for (size_t i = 0; ends && i < state->thread_count; i++)
        settle_end(&state->threads[i], job->until, ends);
    if (!(state->has_failed |= !ends || !blocked_judge(state, where))) {
        list_threads(state, where, job->filter);
        if (job->calls)
            group_places(state, where);
    }
    free(ends);
}

int where_find(struct where *where, struct trace_set *set, const struct filter *filter,
               struct calls *calls)
{
    int64_t until =
        filter->until.is_set ? filter_resolve(&filter->until, trace_set_origin(set)) : INT64_MAX;
    struct where_job job = {set, filter, calls, .until = until};
    bool has_failed = rounds_run(set, work, &job);

    if (job.kept) {
        if (!has_failed && !job.kept->has_failed)
            judge(job.kept, &job, where);
        has_failed |= job.kept->has_failed;
        free_state(job.kept);
    }
    return has_failed || (calls && calls->has_failed) || where->notes.has_failed ? -ENOMEM : 0;
}

void where_free(struct where *where)
{
    VEC_FOR_EACH (place, &where->threads)
        free(place.inside.items);
    free(where->threads.items);
    free(where->cycle.items);
    notes_free(&where->notes);
}
