/* Has each worker find its threads' last state, and lists the threads on worker 0. */
#include "config.h"

#include "analysis/common/process_ends.h"
#include "analysis/waits/last_state.h"
#include "analysis/waits/missing_calls.h"

static void name_sites(struct last_state *state, struct calls *calls)
{
    for (size_t i = 0; calls && i < state->thread_count; i++) {
        struct thread_place *place = &state->threads[i].place;

        for (size_t n = 0; n < place->inside.count; n++)
            place->inside.items[n].site =
                call_site(calls, place->thread, place->inside.items[n].stack);
        if (!place->inside.count || place->is_polling)
            place->previous.site = call_site(calls, place->thread, place->previous.stack);
        state->has_failed |= !older_call_add(&state->threads[i], calls);
        state->has_spans |= place->is_in_older_call;
    }
}

static void settle_end(struct thread_state *thread, int64_t until, const struct process_end *ends)
{
    struct thread_place *place = &thread->place;
    const struct process *process = place->thread->process;
    int64_t end = ends[process->index].time;

    thread->is_running =
        process->kept.has_until || (process->info.ending == LITL_ENDING_RUNNING && end < until);
    thread->is_over = process->info.ending == LITL_ENDING_FINISHED && end <= until &&
                      !process->info.signal && !process->kept.has_until;
    place->is_at_least = ends[process->index].is_missing && end < until;
    if (!place->inside.count && place->since < process->info.kept_from) {
        place->since = process->info.kept_from;
        place->is_at_least = true;
    }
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
        if (each->place.is_in_older_call)
            notes_add(&where->notes, "calls that began before the attach are known from CPU "
                                     "samples, without their start or partners.");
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
    state->rounds.messages.on_call = last_state_take_call;
    state->rounds.messages.channels.tells_of_earlier = true;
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
    free(state->misfits.items);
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
        cursor->last = MIN(cursor->last, until - (until > INT64_MIN));
        VEC_FOR_EACH (thread, &rounds->set->processes.items[i]->threads)
            rounds->has_failed |= !cursor_add(cursor, thread, INT64_MIN, false);
    }
}

static bool read_share(struct last_state *state, const struct where_job *job)
{
    struct rounds *rounds = &state->rounds;

    if (!rounds_open(rounds, last_state_take_message))
        return false;
    rounds->has_failed |=
        !filter_borrow(&state->filter, job->filter) || !open_state(state, job->set);
    stop_at(rounds, job->until);
    if (!rounds_read_all(rounds))
        return false;
    for (size_t i = 0; i < state->thread_count; i++)
        last_state_list_spans(state, &state->threads[i]);
    for (size_t i = 0; i < state->requests.capacity; i++)
        if (state->requests.slots[i].value)
            state->has_failed |=
                !vec_push(&state->operations, *(struct operation *)state->requests.slots[i].value);
    return rounds_end(rounds) && (!job->filter->codes || last_state_gather_misfits(state));
}

/* Workers that are programs name their own stacks. Threads share one namer, and leave that. */
static int work(struct workers *workers, void *context)
{
    struct where_job *job = context;
    struct last_state *state = calloc(1, sizeof *state);

    if (!state)
        return report_no_memory(workers->report);
    state->rounds = (struct rounds){job->set, workers, last_state_take_event, .context = state};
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

    where->gaps = missing_calls_note(job->set, &state->rounds.messages.ranks,
                                     state->rounds.was_paused, &where->notes);
    if (where->gaps & (1u << GAP_LOST | 1u << GAP_DAMAGE | 1u << GAP_PAUSE))
        notes_add(&where->notes, "a thread may have left a span whose end is missing.");
    if (!job->set->workers)
        name_sites(state, job->calls);
    where->has_spans = state->has_spans;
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
    int64_t until = filter->until.is_set ? filter_resolve(&filter->until, set) : INT64_MAX;
    struct where_job job = {set, filter, calls, .until = until};
    bool has_failed = rounds_run(set, work, &job);

    if (job.kept) {
        if (!has_failed && !job.kept->has_failed) {
            filter_give_back(&job.kept->filter, &set->report);
            judge(job.kept, &job, where);
        }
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
