/* Leads each worker through the rounds, and finishes the result on worker 0. */
#include "config.h"

#include <errno.h>

#include "analysis/common/arrays.h"
#include "analysis/waits/collectives.h"
#include "analysis/waits/missing_calls.h"
#include "analysis/waits/root_causes.h"
#include "analysis/waits/windows.h"
#include "read/gaps.h"

/* The replay waits for a call's partners over the first number of later calls, and the second more
 * for each thread. Chains are followed back over the third number of waits. */
#define CALLS_AWAITED (1 << 18)
#define CALLS_AWAITED_PER_THREAD 64
#define WAITS_FOLLOWED (1 << 14)

struct job {
    struct trace_set *set;
    const struct filter *filter;
    struct waits *result;
    bool wants_path;
    struct search *kept; /* worker 0's */
    size_t unended;
};

/* Processes of one node whose times were moved alike have no error between them. */
static uint64_t clock_of(const struct process *process)
{
    const litl_process_info_t *info = &process->info;
    uint64_t clock = hash_bytes(process->boot, info->host, strlen(info->host));

    return info->alignment < LITL_ALIGNED_OFFSET
               ? clock
               : hash_bytes(clock, &process->line, offsetof(struct sync_line, first));
}

static bool add_waiters(struct search *search, const struct trace_set *set)
{
    const struct workers *workers = search->rounds.workers;

    if (!(search->waiters = array_alloc(set->threads.count, sizeof *search->waiters)))
        return false;
    VEC_FOR_EACH (thread, &set->threads) {
        struct waiter *waiter = &search->waiters[search->waiter_count];
        const struct process *process = thread->process;
        bool has_order = gaps_clock_order(process) != CLOCK_CANNOT_ORDER;

        waiter->thread = thread;
        waiter->index = (uint32_t)search->waiter_count++;
        waiter->owner = workers_owner(workers, process->index, set->processes.count);
        waiter->clock = clock_of(process);
        waiter->is_wanted = has_order && filter_wants_thread(search->filter, thread);
        waiter->is.begin = waiter->told_begin = INT64_MAX;
        waiter->is.end = INT64_MIN;
        if (search->result)
            search->result->gaps |= (unsigned)!has_order << GAP_ORDER;
        search->totals.has_gaps |= !has_order || process->info.lost;
        search->totals.has_unknown_clocks |=
            process->info.alignment == LITL_ALIGNED_WALL && waiter->clock != search->waiters->clock;
        if (!table_put(&search->by_thread, (uintptr_t)thread, waiter) ||
            (waiter->owner == workers->index &&
             (!vec_push(&search->own, waiter) ||
              !table_put(&search->by_tid, tid_key(process, thread->info.tid), waiter))))
            return false;
    }
    return true;
}

static void start_thread(struct search *search, struct waiter *waiter, int64_t time)
{
    const struct thread *thread = waiter->thread;
    const struct process *process = thread->process;

    waiter->is.has_calls = true;
    waiter->is.begin = time;
    if (thread->info.tid == (uint64_t)process->info.pid && process->has_start)
        waiter->is.begin = MIN(time, sync_time(&process->raw_line, process->start));
    /* A tid may be used again. */
    search_check(search, table_put(&search->by_tid, tid_key(process, thread->info.tid), waiter));
}

static void take_event(void *context, const litl_event_t *event)
{
    struct search *search = context;
    const struct definition *definition = event_definition(event);
    const struct thread *thread = (const struct thread *)event->thread;
    struct waiter *waiter = search_waiter(search, thread);
    struct messages *messages = &search->rounds.messages;

    if (unlikely(!waiter->is.has_events))
        waiter->is.first_time = event->time;
    waiter->is.has_events = true;
    waiter->is.has_spans |= event->kind == LITL_KIND_BEGIN;
    if (unlikely(!definition) && role_of(event->name)) {
        const struct mpi_rank *rank = ranks_of_process(&messages->ranks, thread->process);

        search->totals.has_gaps |=
            role_of(event->name) == ROLE_PAUSED || role_of(event->name) == ROLE_RESUMED;
        search_check(search, !messages_take(messages, event));
        if (rank && rank->is_cut)
            search->rounds.is_out[rank->index] = true;
    }
    if (!definition || definition->tracer < TRACER_MPI || definition->tracer > TRACER_PTHREAD)
        return;
    if (unlikely(!waiter->is.has_calls))
        start_thread(search, waiter, event->time);
    if (!waiter->is.has_finalized)
        waiter->is.end = event->time;
    if (definition->tracer == TRACER_MPI)
        search_check(search, !messages_take(messages, event));
    else
        thread_waits_take(search, waiter, event);
}

static void take_totals(struct search_totals *all, struct packet *packet)
{
    TAKE_RECORD(packet, struct search_totals, one);

    all->has_unknown_clocks |= one.has_unknown_clocks;
    all->has_folded_rows |= one.has_folded_rows;
    all->has_gaps |= one.has_gaps;
    all->calls += one.calls;
    all->waits += one.waits;
    all->rows += one.rows;
    all->ns += one.ns;
    all->uncertain_ns += one.uncertain_ns;
    all->stretches += one.stretches;
    all->stretch_ns += one.stretch_ns;
    all->unfollowed_ns += one.unfollowed_ns;
    all->forced += one.forced;
    all->unpaired += one.unpaired;
    all->raced += one.raced;
    all->partial_collectives += one.partial_collectives;
    all->unswept += one.unswept;
    all->unswept_from = MIN(all->unswept_from, one.unswept_from);
    all->unswept_until = MAX(all->unswept_until, one.unswept_until);
    all->unsettled_from = MIN(all->unsettled_from, one.unsettled_from);
}

static void take_record(void *context, struct packet *packet, unsigned sender)
{
    struct search *search = context;
    uint32_t type = record_type(packet);

    if (type >= RECORD_OF_CALL)
        call_replay_take(search, packet);
    else if (type == RECORD_OF_WAIT)
        root_causes_take(search, packet);
    else if (type >= RECORD_OF_LOCK)
        window_locks_take_record(search, packet);
    else if (type >= RECORD_OF_GROUP)
        collectives_take_record(search, packet, sender);
    else
        take_totals(&search->agreed, packet);
}

static bool agree(struct search *search)
{
    sync_calls_review(search);
    root_causes_review(search);
    rounds_put_for_all(&search->rounds, &search->totals, sizeof search->totals);
    search->agreed = (struct search_totals){
        .unswept_from = INT64_MAX, .unswept_until = INT64_MIN, .unsettled_from = INT64_MAX};
    if (!rounds_agree(&search->rounds))
        return false;
    cause_sample_thin(search);
    return true;
}

/* The latest time between rounds since which a count has grown by `more`. */
static int64_t time_before(const milestones_t *milestones, uint64_t count, uint64_t more)
{
    int64_t time = INT64_MIN;

    VEC_FOR_EACH (milestone, milestones)
        if (count - milestone.count >= more)
            time = milestone.time;
    return time;
}

/* It keeps what time_before needs for up to `most`, in a few dozen steps. */
static void add_milestone(struct search *search, milestones_t *milestones, uint64_t count,
                          uint64_t most)
{
    size_t old = 0;

    if (milestones->count && count - milestones->items[milestones->count - 1].count < most / 32)
        return;
    while (old + 1 < milestones->count && count - milestones->items[old + 1].count >= most)
        old++;
    if (old)
        memmove(milestones->items, milestones->items + old,
                (milestones->count -= old) * sizeof *milestones->items);
    search_check(search, vec_push(milestones, ((struct milestone){count, search->rounds.now})));
}

/* Sweeps and replays what has become known; in the end, everything. */
static bool catch_up(struct search *search, bool is_end)
{
    const struct search_totals *all = &search->agreed;
    struct workers *workers = search->rounds.workers;
    uint64_t awaited = CALLS_AWAITED + (uint64_t)CALLS_AWAITED_PER_THREAD * search->waiter_count;
    int64_t settled = MAX(MIN(all->unsettled_from, search->rounds.now),
                          time_before(&search->wait_milestones, all->waits, WAITS_FOLLOWED));
    int64_t forced = time_before(&search->call_milestones, all->calls, 2 * awaited);

    search->given_up = time_before(&search->call_milestones, all->calls, awaited);
    add_milestone(search, &search->call_milestones, all->calls, 2 * awaited);
    add_milestone(search, &search->wait_milestones, all->waits, WAITS_FOLLOWED);
    root_causes_hand_out(search, is_end ? INT64_MAX : settled);
    for (unsigned i = 0; i < workers->count; i++) {
        struct packet empty = workers->to[i];

        workers->to[i] = search->later[i];
        search->later[i] = empty;
    }
    if (!rounds_exchange(&search->rounds))
        return false;
    root_causes_sweep(search);
    return call_replay_run(search, is_end ? INT64_MAX : forced);
}

static void answer(void *search)
{
    collectives_answer(search);
    window_locks_answer(search);
}

static bool read_all(struct search *search)
{
    struct rounds *rounds = &search->rounds;

    while (!rounds->is_last) {
        if (!agree(search) || !catch_up(search, false))
            return false;
        search->round++;
        rounds_read(rounds);
        if (!rounds->has_failed)
            collectives_ask(search);
        if (!rounds_match(rounds, answer))
            return false;
        collectives_tidy(search);
    }
    mpi_waits_finish(search);
    for (size_t i = 0; i < rounds->end - rounds->first; i++)
        search->totals.has_gaps |= rounds->readings[i].log.bytes.count != 0;
    return rounds_end(rounds);
}

static bool open_search(struct search *search)
{
    struct rounds *rounds = &search->rounds;

    if (!rounds_open(rounds, mpi_waits_take_message))
        return false;
    mpi_waits_set_hooks(search);
    search_check(
        search, (search->ends = process_ends_find(rounds->set)) &&
                    (search->later = calloc(rounds->workers->count, sizeof *search->later)) &&
                    (search->mains =
                         array_alloc(rounds->messages.ranks.list.count, sizeof(struct waiter *))) &&
                    (search->collectives = calloc(1, sizeof *search->collectives)) &&
                    add_waiters(search, rounds->set) && call_replay_open(search) &&
                    root_causes_open(search) && plain_calls_open(search));
    return rounds_deliver(rounds);
}

static void free_search(struct search *search)
{
    if (!search)
        return;
    VEC_FOR_EACH (waiter, &search->own) {
        free(waiter->thread_calls.items);
        free(waiter->idle.items);
        table_free(&waiter->rows, NULL);
    }
    for (unsigned i = 0; search->later && i < search->worker_count; i++)
        free(search->later[i].bytes.items);
    thread_waits_free(search);
    collectives_free(search);
    windows_free(search);
    root_causes_free(search);
    call_replay_free(search);
    rounds_free(&search->rounds);
    pool_free(&search->calls);
    pool_free(&search->rows);
    table_free(&search->by_thread, NULL);
    table_free(&search->by_tid, NULL);
    free(search->call_milestones.items);
    free(search->wait_milestones.items);
    free(search->own.items);
    free(search->later);
    free(search->plain);
    free(search->ends);
    free(search->mains);
    free(search->waiters);
    free(search);
}

static int work(struct workers *workers, void *context)
{
    struct job *job = context;
    const struct filter *filter = job->filter;
    int64_t origin = trace_set_origin(job->set);
    struct search *search = malloc(sizeof *search);
    bool knows_thread_ns = false;

    if (!search)
        return report_no_memory(workers->report);
    *search = (struct search){
        {job->set, workers, take_event, .take_record = take_record, .context = search},
        .result = workers->index ? NULL : job->result,
        .filter = filter,
        .from = filter->from.is_set ? filter_resolve(&filter->from, origin) : INT64_MIN,
        .until = filter->until.is_set ? filter_resolve(&filter->until, origin) : INT64_MAX,
        .wants_path = job->wants_path,
        .worker_count = workers->count,
        .totals.type = RECORD_OF_TOTALS,
        .given_up = INT64_MIN,
        .thread_decoder = thread_decoder()};
    bool is_fine = open_search(search) && read_all(search) && open_waits_add(search, &job->unended);
    VEC_FOR_EACH (waiter, &search->own)
        if (is_fine)
            sync_call_close(search, waiter, search_end_time(search, waiter));
    is_fine = is_fine && agree(search) && catch_up(search, true) && agree(search) &&
              gather_result(search, &knows_thread_ns) && rounds_deliver(&search->rounds);
    if (!workers->index || job->set->workers)
        job->result->has_thread_ns = knows_thread_ns;
    if (workers->index)
        free_search(search);
    else
        job->kept = search;
    return is_fine ? 0 : -ENOMEM;
}

/* A job's path ends with the last rank to reach MPI_Finalize, or with the one that it hangs for. */
static const struct waiter *last_to_end(const struct search *search)
{
    const struct waiter *last = NULL;

    for (size_t i = 0; i < search->waiter_count; i++) {
        const struct waiter *each = &search->waiters[i];

        if (each->is.has_calls &&
            (!last || (each->is.is_rank != last->is.is_rank ? each->is.is_rank
                                                            : each->is.end > last->is.end)))
            last = each;
    }
    return last ? hang_cause(search, last) : NULL;
}

int waits_find(struct waits *waits, struct trace_set *set, const struct filter *filter,
               bool wants_path)
{
    struct job job = {set, filter, waits, .wants_path = wants_path};
    bool has_failed = rounds_run(set, work, &job);
    struct search *search = job.kept;
    const struct waiter *last;

    if (!has_failed && search) {
        wait_notes_on_ends(search, job.unended);
        efficiency_find(search);
        if (wants_path && (last = last_to_end(search)))
            call_replay_copy_path(search, last);
        wait_notes_on_figures(search);
        waits->gaps |= missing_calls_note(set, &search->rounds.messages.ranks,
                                          search->rounds.was_paused, &waits->notes);
        has_failed = search->rounds.has_failed || waits->notes.has_failed;
    }
    free_search(search);
    return has_failed ? -ENOMEM : 0;
}

void waits_free(struct waits *waits)
{
    VEC_FOR_EACH (cause, &waits->causes)
        free(cause.stretches.items);
    free(waits->causes.items);
    free(waits->list.items);
    free(waits->path.items);
    free(waits->works.list.items);
    notes_free(&waits->notes);
}
