/* Sets up each worker, and finishes the result on worker 0. */
#include "config.h"

#include <errno.h>

#include "analysis/common/arrays.h"
#include "analysis/waits/collectives.h"
#include "analysis/waits/missing_calls.h"
#include "analysis/waits/root_causes.h"
#include "analysis/waits/windows.h"
#include "base/cpu.h"
#include "read/gaps.h"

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

/* Calls from before a kept part are mostly gone, but the path may lead through their thread. */
static bool had_earlier_calls(const struct thread *thread)
{
    unsigned threads = 1u << TRACER_PTHREAD, calls = threads | 1u << TRACER_MPI | 1u << TRACER_OMP;

    return thread->process->kept.has_from && thread->kept.began_earlier &&
           (thread->kept.tracers & calls || thread->process->tracers & threads);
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
        waiter->is.begin = had_earlier_calls(thread) ? process->info.kept_from : INT64_MAX;
        waiter->told_begin = INT64_MAX;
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
    waiter->is.begin = MIN(waiter->is.begin, time);
    if (thread->info.tid == (uint64_t)process->info.pid && process->has_start)
        waiter->is.begin = MIN(waiter->is.begin, sync_time(&process->raw_line, process->start));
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

static bool open_search(struct search *search)
{
    struct rounds *rounds = &search->rounds;

    if (!rounds_open(rounds, mpi_waits_take_message))
        return false;
    mpi_waits_set_hooks(search);
    search->kept = kept_window(rounds->set, &(struct filter){0});
    search->from = MAX(search->from, search->kept.from);
    search->until = MIN(search->until, search->kept.until);
    search->useful_from = MAX(search->from, rounds->messages.ranks.all_seen);
    search->is_clipped = search->useful_from > INT64_MIN || search->until < INT64_MAX;
    /* A send that moves to another worker does not say which link it is on. */
    if (!cpu_wants_portable() &&
        !(rounds->messages.ranks.has_digests && rounds->workers->count > 1))
        rounds->take_window = plain_calls_take;
    search_check(
        search, (search->ends = process_ends_find(rounds->set)) &&
                    (search->later = calloc(rounds->workers->count, sizeof *search->later)) &&
                    (search->mains =
                         array_alloc(rounds->messages.ranks.list.count, sizeof(struct waiter *))) &&
                    (search->collectives = calloc(1, sizeof *search->collectives)) &&
                    add_waiters(search, rounds->set) && call_replay_open(search) &&
                    root_causes_open(search));
    return rounds_deliver(rounds);
}

static void free_search(struct search *search)
{
    if (!search)
        return;
    VEC_FOR_EACH (waiter, &search->own) {
        free(waiter->thread_calls.items);
        free(waiter->idle.items);
        free(waiter->plans.items);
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
    pool_free(&search->dependencies);
    pool_free(&search->rows);
    table_free(&search->by_thread, NULL);
    table_free(&search->by_tid, NULL);
    free(search->call_milestones.items);
    free(search->wait_milestones.items);
    free(search->own.items);
    free(search->later);
    free(search->ends);
    free(search->mains);
    free(search->waiters);
    free(search);
}

static int work(struct workers *workers, void *context)
{
    struct job *job = context;
    const struct filter *filter = job->filter;
    struct search *search = malloc(sizeof *search);
    bool knows_thread_ns = false;

    if (!search)
        return report_no_memory(workers->report);
    *search = (struct search){
        {job->set, workers, take_event, .take_record = search_take_record, .context = search},
        .result = workers->index ? NULL : job->result,
        .filter = filter,
        .from = filter->from.is_set ? filter_resolve(&filter->from, job->set) : INT64_MIN,
        .until = filter->until.is_set ? filter_resolve(&filter->until, job->set) : INT64_MAX,
        .wants_path = job->wants_path,
        .worker_count = workers->count,
        .totals.type = RECORD_OF_TOTALS,
        .given_up = INT64_MIN,
        .thread_decoder = thread_decoder()};
    bool is_fine = open_search(search) && search_read_all(search) &&
                   open_waits_add(search, &job->unended) && search_finish(search) &&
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
            call_replay_copy_path(search, last->is_deadlocked ? search->last_to_block : last,
                                  last->is_deadlocked ? search->deadlock_time : last->is.end);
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
    free(waits->deadlock.items);
    free(waits->list.items);
    free(waits->path.items);
    free(waits->works.list.items);
    notes_free(&waits->notes);
}
