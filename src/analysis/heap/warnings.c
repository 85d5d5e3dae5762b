/* Finds what makes an analysis's figures less than exact, and words it. */
#include "config.h"

#include "analysis/heap/warnings.h"

#include "analysis/common/units.h"
#include "analysis/filter/summary_scope.h"

static bool is_out_of_order(const struct live_heap *live_heap,
                            const struct process_heap *process_heap)
{
    if (process_heap->clock_order == CLOCK_CANNOT_ORDER)
        return process_heap->has_threads || live_heap->by_end.count > 1;
    return process_heap->clock_order == CLOCK_MAY_ORDER && process_heap->has_threads &&
           (process_heap->was_reordered || process_has_stepped_back(process_heap->process));
}

struct warnings analysis_warnings(const struct heap_analysis *analysis)
{
    const struct replay *whole = &analysis->whole;
    const struct live_heap *live_heap = &whole->live_heap;
    struct warnings warnings = {scope_gaps(&analysis->scope, NULL), .has_lifetimes = true,
                                .is_filtered = live_heap_is_filtered(live_heap),
                                .counts = live_heap_counts(live_heap)};

    VEC_FOR_EACH (process_heap, &live_heap->by_end) {
        const struct process *process = process_heap->process;

        warnings.lost += process->info.lost;
        warnings.sample_interval = MAX(warnings.sample_interval, process_heap->sample_interval);
        warnings.goes_on |=
            process->kept.has_until &&
            (whole->last == INT64_MAX || process->info.kept_until <= whole->last + 1);
        warnings.is_attached |= process->kept.is_attached;
        warnings.lacks_blocks |= process_lacks_blocks(process);
        if (process->info.ending == LITL_ENDING_UNFINISHED && !process_heap->is_replaced &&
            !process->kept.has_until) {
            warnings.unfinished++;
            warnings.routine_deaths += gaps_is_routine_death(process);
        }
        warnings.running += process->info.ending == LITL_ENDING_RUNNING && !process->kept.has_until;
        warnings.is_cut_short |= process_heap->end > whole->last;
        warnings.has_lifetimes &= process_heap->clock_order != CLOCK_CANNOT_ORDER;
        warnings.gaps |= (unsigned)process_heap->was_paused << GAP_PAUSE |
                         (unsigned)is_out_of_order(live_heap, process_heap) << GAP_ORDER;
    }
    warnings.has_finished = !warnings.unfinished && !warnings.running && !warnings.is_cut_short;
    return warnings;
}

bool analysis_sum_exceeds_peak(const struct heap_analysis *analysis)
{
    bool is_at_moment =
        analysis->moment->kind == MOMENT_END ||
        (analysis->state == &analysis->earlier && !analysis->whole.live_heap.is_summary);

    return analysis->state && is_at_moment &&
           analysis_holdings(analysis, false).live.bytes > analysis->whole.live_heap.level.peak;
}

static void note_frees(struct notes *notes, struct counts counts, bool lacks_blocks)
{
    uint64_t unknown = counts.unmatched - counts.repeated;

    if (counts.repeated)
        notes_add(notes,
                  "%s free%s of a block that was freed already (a double free, unless its "
                  "allocation is missing).",
                  COUNT(counts.repeated), PLURAL(counts.repeated));
    if (unknown)
        notes_add(notes, "%s free%s of an unknown block, left out of the figures.", COUNT(unknown),
                  PLURAL(unknown));
    /* After an attach, the program may free through a pointer to free that it had copied. */
    if (counts.missed && !lacks_blocks)
        notes_add(notes,
                  "%s block%s handed out again with no free recorded, and taken as freed then.",
                  COUNT(counts.missed), PLURAL(counts.missed));
    if (counts.inherited)
        notes_add(
            notes,
            "%s free%s by forked children of inherited blocks, which count in the parent only.",
            COUNT(counts.inherited), PLURAL(counts.inherited));
}

void analysis_note_warnings(const struct heap_analysis *analysis, struct notes *notes)
{
    struct warnings warnings = analysis_warnings(analysis);
    const char *limit = report_hint(&analysis->scope.input->report, HINT_TIME_LIMIT);

    if (analysis->whole.live_heap.is_summary && analysis->whole.live_heap.by_end.count > 1)
        notes_add(notes, "summaries of several processes give their peak as an upper bound, and "
                         "each process counts there with the sites of its own peak.");
    summary_note_end(analysis->scope.input, analysis->scope.filter, notes);
    if (warnings.sample_interval)
        notes_add(
            notes,
            "sampled every %s: the figures are estimates, and free space is unknown (shown as 0).",
            BYTES(warnings.sample_interval));
    scope_gaps(&analysis->scope, notes);
    if (warnings.gaps >> GAP_PAUSE & 1)
        notes_add(notes, "recording was paused: blocks freed meanwhile still count as live.");
    if (warnings.gaps >> GAP_ORDER & 1)
        notes_add(notes,
                  "the clock does not order the events: peaks, moments and the sites of live "
                  "blocks may be wrong. Record without LITL_TIMING_METHOD.");
    else if (!warnings.has_lifetimes)
        notes_add(notes,
                  "the clock does not measure time that passes, so lifetimes are too short.");
    if (warnings.unfinished)
        notes_add(notes,
                  "%s process%s did not finish (killed, or not finalized): what was live then "
                  "need not have leaked.",
                  COUNT(warnings.unfinished), warnings.unfinished == 1 ? "" : "es");
    if (warnings.running)
        notes_add(notes, "the program is still running: the end is its latest event.");
    if (warnings.goes_on)
        notes_add(notes,
                  "the program went on after the %s: what was live then need not have leaked.",
                  warnings.is_attached ? "detach" : "end of the trace");
    else if (warnings.is_cut_short)
        notes_add(notes, "%s ends the run early: what was live then need not have leaked.",
                  *limit ? limit : "the filter");
    if (warnings.counts.older.blocks)
        notes_add(notes,
                  "%s in %s block%s live where the kept part starts. They count as live, "
                  "but not as allocations.",
                  BYTES(warnings.counts.older.bytes), COUNT(warnings.counts.older.blocks),
                  warnings.counts.older.blocks == 1 ? " is" : "s are");
    if (warnings.lacks_blocks)
        notes_add(
            notes,
            "%s are unknown: they and their frees are left out, and so is free space (shown as 0).",
            warnings.is_attached ? "blocks from before the attach" : "the other threads' blocks");
    note_frees(notes, warnings.counts, warnings.lacks_blocks);
}
