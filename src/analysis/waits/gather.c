/* Brings what the workers have found to worker 0: a little for each thread and each row. */
#include "config.h"

#include "analysis/waits/root_causes.h"
#include "analysis/waits/sync_calls.h"

struct summary_record {
    uint32_t thread;
    struct thread_summary summary;
};

struct thread_figures {
    uint32_t thread;
    uint64_t ns, count;
};

struct choice {
    uint32_t first_cause;
    bool knows_thread_ns;
};

bool gather_threads(struct search *search)
{
    struct workers *workers = search->rounds.workers;
    const struct ranks *ranks = &search->rounds.messages.ranks;

    VEC_FOR_EACH (waiter, &search->own) {
        waiter->is.open_tracer = waiter->open ? waiter->open->definition->tracer : 0;
        waiter->is.open_operation = waiter->open ? waiter->open->definition->operation : 0;
        PUT_RECORD(workers->to, (struct summary_record){waiter->index, waiter->is});
    }
    if (!rounds_deliver(&search->rounds))
        return false;
    for (unsigned i = 0; i < workers->count; i++)
        for (struct summary_record record;
             packet_take(&workers->from[i], &record, sizeof record);) {
            struct waiter *waiter = &search->waiters[record.thread];

            waiter->is = record.summary;
            search->result->has_calls |= waiter->is.has_calls;
            if (waiter->is.is_rank)
                search->mains[ranks_of_process(ranks, waiter->thread->process)->index] = waiter;
        }
    return true;
}

/* Any worker may have charged any thread, so its owner adds that up first. */
static bool gather_charges(struct search *search)
{
    struct workers *workers = search->rounds.workers;
    const struct chain_node *nodes = search->causes->nodes;

    for (uint32_t i = 0; i < search->waiter_count; i++)
        if (nodes[i].stretches)
            PUT_RECORD(&workers->to[search->waiters[i].owner],
                       (struct thread_figures){i, nodes[i].ns, nodes[i].stretches});
    if (!rounds_deliver(&search->rounds))
        return false;
    for (unsigned i = 0; i < workers->count; i++)
        for (struct thread_figures each; packet_take(&workers->from[i], &each, sizeof each);) {
            search->waiters[each.thread].is.caused_ns += each.ns;
            search->waiters[each.thread].is.caused_stretches += each.count;
        }
    return true;
}

static bool gather_ideal_waits(struct search *search)
{
    struct workers *workers = search->rounds.workers;

    for (uint32_t i = 0; i < search->waiter_count; i++)
        if (search->waiters[i].replayer == workers->index)
            PUT_RECORD(workers->to, (struct thread_figures){i, .ns = call_replay_ideal_wait(
                                                                   search, &search->waiters[i])});
    if (!rounds_deliver(&search->rounds))
        return false;
    for (unsigned i = 0; i < workers->count; i++)
        for (struct thread_figures each; packet_take(&workers->from[i], &each, sizeof each);)
            search->waiters[each.thread].ideal_wait = each.ns;
    return true;
}

/* A main thread with spans lasts as long as its process. Other threads, pauses, losses and filters
 * have rules that only the pass of the regions follows. */
static bool find_thread_ns(struct search *search)
{
    const struct filter *filter = search->filter;

    if (search->agreed.has_gaps || filter->from.is_set || filter->until.is_set || filter->codes)
        return false;
    for (const struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++) {
        const struct process *process = each->thread->process;
        int64_t start = each->is.first_time, end = search_end_time(search, each);

        if (!each->is.has_events || !each->is_wanted)
            continue;
        if (!each->is.has_spans || process->info.pid <= 0 || process->legacy ||
            each->thread->info.tid != (uint64_t)process->info.pid ||
            process->info.gaps & LITL_GAP_DAMAGED ||
            sync_time(&process->line, process->latest) > end)
            return false;
        if (process->has_start)
            start = MIN(start, sync_time(&process->raw_line, process->start));
        search->result->thread_ns += ns_between(start, end);
    }
    return true;
}

static struct choice choose(struct search *search)
{
    struct waits *result = search->result;

    for (const struct waiter *each = search->waiters; each < search->waiters + search->waiter_count;
         each++)
        if (each->is.caused_ns)
            search_check(search,
                         vec_push(&result->causes,
                                  ((struct wait_cause){each->thread, .ns = each->is.caused_ns})));
    totals_sort(result);
    result->uncertain_ns = search->agreed.uncertain_ns;
    return (struct choice){result->causes.count
                               ? search_waiter(search, result->causes.items->thread)->index
                               : NO_THREAD,
                           find_thread_ns(search)};
}

bool gather_result(struct search *search, bool *knows_thread_ns)
{
    struct rounds *rounds = &search->rounds;
    struct workers *workers = rounds->workers;
    struct choice choice = {NO_THREAD, false};

    if (!gather_charges(search) || !gather_threads(search) || !gather_ideal_waits(search))
        return false;
    totals_put_rows(search, workers->to);
    if (!rounds_deliver(rounds))
        return false;
    if (search->result) {
        for (unsigned i = 0; i < workers->count; i++)
            totals_take_rows(search, &workers->from[i]);
        choice = choose(search);
        rounds_put_for_all(rounds, &choice, sizeof choice);
    }
    if (!rounds_deliver(rounds) || !packet_take(workers->from, &choice, sizeof choice))
        return false;
    *knows_thread_ns = choice.knows_thread_ns;
    cause_sample_put(search, choice.first_cause, workers->to);
    if (!rounds_deliver(rounds))
        return false;
    if (search->result && choice.first_cause != NO_THREAD)
        cause_sample_take(search, search->result->causes.items,
                          search->waiters[choice.first_cause].is.caused_stretches);
    return true;
}
