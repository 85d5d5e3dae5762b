/* Words what the result of a pass lacks. */
#include "config.h"

#include <inttypes.h>

#include "analysis/waits/search.h"

const struct waiter *hang_cause(const struct search *search, const struct waiter *waiter)
{
    for (size_t i = 0;
         i < search->waiter_count && waiter->blocked_by && waiter->blocked_by->is.has_calls; i++)
        waiter = waiter->blocked_by;
    return waiter;
}

void wait_notes_on_figures(const struct search *search)
{
    struct waits *result = search->result;
    const struct search_totals *all = &search->agreed;
    struct notes *notes = &result->notes;

    if (result->gaps >> GAP_ORDER & 1)
        notes_add(notes, "a clock that does not order the events cannot show waits.");
    if (all->has_unknown_clocks)
        notes_add(notes,
                  "the hosts' clocks were not measured, so their error is unknown: waits between "
                  "hosts (%s) are left out, and the critical path may be wrong.",
                  TIME(result->uncertain_ns));
    else if (result->uncertain_ns)
        notes_add(notes, "%s of waits are left out, each being within the clocks' error.",
                  TIME(result->uncertain_ns));
    if (result->deadlock.count && search->wants_path)
        notes_add(notes, "the job is deadlocked, and the path ends where that began.");
    if (all->unpaired)
        notes_add(notes,
                  "waits are unknown for %s send%s or receive%s with no partner in the trace.",
                  COUNT(all->unpaired), PLURAL(all->unpaired), PLURAL(all->unpaired));
    if (all->uncounted)
        notes_add(notes,
                  "waits are unknown for %s send%s or receive%s, which cannot be paired without "
                  "the calls before the trace.",
                  COUNT(all->uncounted), PLURAL(all->uncounted), PLURAL(all->uncounted));
    if (all->partial_collectives)
        notes_add(notes,
                  "%s collective%s a member: a wait there is for the last one that the trace has, "
                  "and may have been longer.",
                  COUNT(all->partial_collectives),
                  all->partial_collectives == 1 ? " lacks" : "s lack");
    if (all->raced)
        notes_add(notes, "threads posted %s message%s at once, which may have swapped partners.",
                  COUNT(all->raced), PLURAL(all->raced));
    if (all->unfollowed_ns > result->ns / 100)
        notes_add(notes,
                  "%s of long waits are charged to their direct causes, which may have been "
                  "waiting too.",
                  TIME(all->unfollowed_ns));
    if (all->has_folded_rows)
        notes_add(notes, "there are too many pairs of threads to list each short wait's cause.");
    if (all->forced && search->wants_path)
        notes_add(notes,
                  "the critical path ignores the partners of %s call%s, known too late or never.",
                  COUNT(all->forced), PLURAL(all->forced));
    if (result->efficiency.is_known && !result->efficiency.has_ideal)
        notes_add(notes, "serialisation and transfer are unknown, since %s.",
                  has_mpi_threads(search) ? "several threads of a rank communicate"
                                          : "not all calls could be replayed with their partners");
}

static void note_early_ends(const struct search *search, const struct trace_set *set,
                            size_t unended)
{
    struct waits *result = search->result;
    size_t running = 0, killed = 0;

    VEC_FOR_EACH (process, &set->processes) {
        if (process->kept.has_until)
            continue;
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
            (process->outcome.alive_time || process->kept.has_until ||
             (!search->ends[process->index].is_missing &&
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

void wait_notes_on_ends(const struct search *search, size_t unended)
{
    note_early_ends(search, search->rounds.set, unended);
    note_untimed_hang(search, search->rounds.set);
}
