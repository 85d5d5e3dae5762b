/* Leads the pass over the events, and words what its result lacks. */
#include "config.h"

#include <inttypes.h>

#include "analysis/waits/call_queue.h"
#include "analysis/waits/pass.h"
#include "read/gaps.h"

/* All causes together keep this many stretches, and each between the other two. */
#define STRETCHES_KEPT (1 << 20)
#define STRETCHES_LEAST 256
#define STRETCHES_MOST (1 << 16)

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
    if (!(search->waiters = array_alloc(set->threads.count, sizeof *search->waiters)))
        return false;
    VEC_FOR_EACH (thread, &set->threads) {
        struct waiter *waiter = &search->waiters[search->waiter_count++];
        const struct process *process = thread->process;
        bool has_order = gaps_clock_order(process) != CLOCK_CANNOT_ORDER;

        waiter->thread = thread;
        waiter->clock = clock_of(process);
        waiter->is_wanted = has_order && filter_wants_thread(search->filter, thread);
        waiter->begin = INT64_MAX;
        waiter->end = INT64_MIN;
        search->result->gaps |= (unsigned)!has_order << GAP_ORDER;
        search->has_unknown_clocks |=
            process->info.alignment == LITL_ALIGNED_WALL && waiter->clock != search->waiters->clock;
        if (!table_put(&search->by_thread, (uintptr_t)thread, waiter) ||
            !table_put(&search->by_tid, tid_key(process, thread->info.tid), waiter))
            return false;
    }
    search->stretch_limit =
        MIN(MAX(STRETCHES_KEPT / MAX(search->waiter_count, 1), STRETCHES_LEAST), STRETCHES_MOST);
    return true;
}

static void start_thread(struct search *search, struct waiter *waiter, int64_t time)
{
    const struct thread *thread = waiter->thread;
    const struct process *process = thread->process;

    search->result->has_calls = waiter->has_calls = true;
    waiter->begin = time;
    if (thread->info.tid == (uint64_t)process->info.pid && process->has_start)
        waiter->begin = MIN(time, sync_time(&process->raw_line, process->start));
    /* A tid may be used again. */
    search_check(search, table_put(&search->by_tid, tid_key(process, thread->info.tid), waiter));
}

static inline void take_event(struct search *search, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    const struct thread *thread = (const struct thread *)event->thread;
    struct waiter *waiter = search->current;

    if (unlikely(!definition) && role_of(event->name)) {
        const struct mpi_rank *rank = ranks_of_process(&search->messages.ranks, thread->process);

        search_check(search, !messages_take(&search->messages, event));
        if (rank && rank->is_cut)
            collectives_drop_rank(search, rank);
    }
    if (!definition || definition->tracer < TRACER_MPI || definition->tracer > TRACER_PTHREAD)
        return;
    if (!waiter || waiter->thread != thread)
        search->current = waiter = table_get(&search->by_thread, (uintptr_t)thread);
    if (unlikely(!waiter->has_calls))
        start_thread(search, waiter, event->time);
    if (!waiter->has_finalized)
        waiter->end = event->time;
    if (definition->tracer == TRACER_MPI)
        search_check(search, !messages_take(&search->messages, event));
    else
        thread_waits_take(search, waiter, event);
}

/* The end of a chain of calls that never returned; in a deadlock, any thread of the cycle. */
static const struct waiter *hang_cause(const struct search *search, const struct waiter *waiter)
{
    for (size_t i = 0;
         i < search->waiter_count && waiter->blocked_by && waiter->blocked_by->has_calls; i++)
        waiter = waiter->blocked_by;
    return waiter;
}

/* A job's path ends with the last rank to reach MPI_Finalize, or with the one that it hangs for. */
static const struct waiter *last_to_end(const struct search *search)
{
    const struct waiter *last = NULL;

    for (size_t i = 0; i < search->waiter_count; i++) {
        const struct waiter *each = &search->waiters[i];

        if (each->has_calls &&
            (!last || (each->is_rank != last->is_rank ? each->is_rank : each->end > last->end)))
            last = each;
    }
    return last ? hang_cause(search, last) : NULL;
}

static void add_to_path(struct search *search, struct stretch stretch)
{
    if (stretch.ns && filter_wants_thread(search->filter, stretch.thread) &&
        search_check(search, vec_push(&search->result->path, stretch)))
        search->result->path_ns += stretch.ns;
}

static void copy_path(struct search *search)
{
    const struct waiter *last = last_to_end(search);
    struct waits *result = search->result;

    if (!last)
        return;
    add_to_path(search,
                search_clip(search, last, last->path ? last->path->until : last->begin, last->end));
    for (const struct hop *hop = last->path; hop; hop = hop->before)
        add_to_path(search, hop->stretch);
    for (size_t i = 0, j = result->path.count; i + 1 < j; i++) {
        struct stretch stretch = result->path.items[--j];

        result->path.items[j] = result->path.items[i];
        result->path.items[i] = stretch;
    }
    result->is_path_sampled = search->tree.is_sampled;
}

static void add_notes(const struct search *search)
{
    struct waits *result = search->result;
    struct notes *notes = &result->notes;

    if (result->gaps >> GAP_ORDER & 1)
        notes_add(notes, "a clock that does not order the events cannot show waits.");
    if (search->has_unknown_clocks)
        notes_add(notes,
                  "the hosts' clocks were not measured, so their error is unknown: waits between "
                  "hosts (%s) are left out, and the critical path may be wrong.",
                  TIME(result->uncertain_ns));
    else if (result->uncertain_ns)
        notes_add(notes, "%s of waits are left out, each being within the clocks' error.",
                  TIME(result->uncertain_ns));
    if (search->unpaired)
        notes_add(notes,
                  "waits are unknown for %s send%s or receive%s with no partner in the trace.",
                  COUNT(search->unpaired), PLURAL(search->unpaired), PLURAL(search->unpaired));
    if (search->partial_collectives)
        notes_add(notes,
                  "%s collective%s a member: a wait there is for the last one that the trace has, "
                  "and may have been longer.",
                  COUNT(search->partial_collectives),
                  search->partial_collectives == 1 ? " lacks" : "s lack");
    if (search->raced)
        notes_add(notes, "threads posted %s message%s at once, which may have swapped partners.",
                  COUNT(search->raced), PLURAL(search->raced));
    if (search->unfollowed_ns > result->ns / 100)
        notes_add(notes,
                  "%s of long waits are charged to their direct causes, which may have been "
                  "waiting too.",
                  TIME(search->unfollowed_ns));
    if (search->has_folded_rows)
        notes_add(notes, "there are too many pairs of threads to list each short wait's cause.");
    if (search->forced && search->wants_path)
        notes_add(notes,
                  "the critical path ignores the partners of %s call%s, known too late or never.",
                  COUNT(search->forced), PLURAL(search->forced));
    if (result->efficiency.is_known && !result->efficiency.has_ideal)
        notes_add(notes, "serialisation and transfer are unknown, since %s.",
                  search->has_mpi_threads ? "several threads of a rank communicate"
                                          : "not all calls could be replayed with their partners");
}

static void note_early_ends(const struct search *search, const struct trace_set *set,
                            size_t unended)
{
    struct waits *result = search->result;
    size_t running = 0, killed = 0;

    VEC_FOR_EACH (process, &set->processes) {
        running += process->info.ending == LITL_ENDING_RUNNING;
        killed += process->info.ending != LITL_ENDING_RUNNING && is_stopped_early(search, process);
    }
    if (!result->has_calls || !(running + killed))
        return;
    result->gaps |= 1u << GAP_SPANS;
    if (running)
        notes_add(&result->notes, "%s process%s still running.", COUNT(running),
                  running == 1 ? " is" : "es are");
    if (killed)
        notes_add(&result->notes, "%s process%s killed or did not finish.", COUNT(killed),
                  killed == 1 ? " was" : "es were");
    if (unended)
        notes_add(&result->notes,
                  "%s call%s had not returned: a wait there counts until its process is last known "
                  "to have run.",
                  COUNT(unended), PLURAL(unended));
}

/* With no time for the kill, the wait that matters most may have no length at all. */
static void note_untimed_hang(const struct search *search, const struct trace_set *set)
{
    int64_t known = INT64_MIN; /* the latest kill or sign of life that has a time */

    VEC_FOR_EACH (process, &set->processes)
        if (is_stopped_early(search, process) &&
            (process->outcome.alive_time || (!search->ends[process->index].is_missing &&
                                             process->info.ending != LITL_ENDING_RUNNING)))
            known = MAX(known, search->ends[process->index].time);
    for (const struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++) {
        const struct process *process = each->thread->process;

        if (!each->blocked_by || search_end_time(search, each) <= known)
            continue;
        const struct thread *cause = hang_cause(search, each->blocked_by)->thread;
        bool is_rank = cause->process != process;

        notes_add(&search->result->notes,
                  "the trace ends in a wait for %s %" PRId64
                  ", whose length it does not have: that may be far longer than any wait shown.",
                  is_rank ? "rank" : "thread",
                  is_rank ? (int64_t)cause->process->info.rank : (int64_t)cause->info.tid);
        return;
    }
}

static void finish(struct search *search, struct trace_set *set)
{
    mpi_waits_finish(search);
    note_early_ends(search, set, open_waits_add(search, set));
    note_untimed_hang(search, set);
    for (struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++)
        queue_close(search, each, search_end_time(search, each));
    queue_finish(search);
    efficiency_find(search);
    if (search->wants_path)
        copy_path(search);
    totals_finish(search);
    add_notes(search);
}

static void free_search(struct search *search)
{
    for (size_t i = 0; i < search->waiter_count; i++) {
        free(search->waiters[i].thread_calls.items);
        free(search->waiters[i].idle.items);
        free(search->waiters[i].cause.stretches.items);
    }
    thread_waits_free(search);
    collectives_free(search);
    messages_free(&search->messages);
    pool_free(&search->calls);
    pool_free(&search->edges);
    pool_free(&search->tree.hops);
    table_free(&search->rows, NULL);
    table_free(&search->by_thread, NULL);
    table_free(&search->by_tid, NULL);
    free(search->links.items);
    free(search->ends);
    free(search->ranks);
    free(search->waiters);
}

int waits_find(struct waits *waits, struct trace_set *set, const struct filter *filter,
               bool wants_path)
{
    int64_t origin = trace_set_origin(set);
    struct search search = {
        .result = waits,
        .filter = filter,
        .from = filter->from.is_set ? filter_resolve(&filter->from, origin) : INT64_MIN,
        .until = filter->until.is_set ? filter_resolve(&filter->until, origin) : INT64_MAX,
        .wants_path = wants_path,
        .ends = process_ends_find(set),
        .given_up = INT64_MIN,
        .swept_until = INT64_MIN,
        .thread_decoder = thread_decoder()};
    struct pass pass = {set, &search.messages, .until = INT64_MAX};

    search_check(&search, search.ends && add_waiters(&search, set) &&
                              mpi_waits_open(&search, set) && pass_start(&pass));
    for (const litl_event_t *event; !search.has_failed && (event = pass_next(&pass));)
        take_event(&search, event);
    if (!search.has_failed)
        finish(&search, set);
    waits->gaps |= pass_finish(&pass, &waits->notes);
    bool has_failed =
        search.has_failed || search.messages.channels.has_failed || waits->notes.has_failed;
    free_search(&search);
    return has_failed ? -ENOMEM : 0;
}

void waits_free(struct waits *waits)
{
    VEC_FOR_EACH (cause, &waits->causes)
        free(cause.stretches.items);
    free(waits->causes.items);
    free(waits->list.items);
    free(waits->path.items);
    notes_free(&waits->notes);
}
