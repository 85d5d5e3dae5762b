/* Finds what makes an analysis's figures less than exact, and words it. */
#include "config.h"

#include "analysis/heap/warnings.h"

#include "analysis/common/units.h"
#include "read/roles.h"

#define MAPPED_WORTH_TELLING ((uint64_t)1 << 20)

static bool has_stepped_back(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        for (const struct stream *at = process->threads.items[i]->streams; at; at = at->sibling)
            if (at->told_of_step)
                return true;
    return false;
}

static bool is_out_of_order(const struct live_heap *live_heap,
                            const struct process_heap *process_heap)
{
    if (process_heap->clock_order == CLOCK_CANNOT_ORDER)
        return process_heap->has_threads || live_heap->by_end.count > 1;
    return process_heap->clock_order == CLOCK_MAY_ORDER && process_heap->has_threads &&
           (process_heap->was_reordered || has_stepped_back(process_heap->process));
}

struct warnings analysis_warnings(const struct heap_analysis *analysis)
{
    const struct replay *whole = &analysis->whole;
    const struct live_heap *live_heap = &whole->live_heap;
    struct warnings warnings = {subject_gaps(&analysis->subject, NULL), .has_lifetimes = true};

    for (size_t i = 0; i < live_heap->by_end.count; i++) {
        const struct process_heap *process_heap = live_heap->by_end.items[i];
        const struct process *process = process_heap->process;

        warnings.lost += process->info.lost;
        warnings.sample_interval = MAX(warnings.sample_interval, process_heap->sample_interval);
        if (process->info.ending == LITL_ENDING_UNFINISHED && !process_heap->is_replaced) {
            warnings.unfinished++;
            warnings.routine_deaths += gaps_is_routine_death(process);
        }
        warnings.running += process->info.ending == LITL_ENDING_RUNNING;
        warnings.is_cut_short |= process_heap->end > whole->last;
        warnings.has_lifetimes &= process_heap->clock_order != CLOCK_CANNOT_ORDER;
        warnings.gaps |= (unsigned)process_heap->was_paused << GAP_PAUSE |
                         (unsigned)is_out_of_order(live_heap, process_heap) << GAP_ORDER;
    }
    return warnings;
}

bool analysis_has_finished(const struct heap_analysis *analysis)
{
    struct warnings warnings = analysis_warnings(analysis);

    return !warnings.unfinished && !warnings.running && !warnings.is_cut_short;
}

bool analysis_is_complete(const struct heap_analysis *analysis)
{
    return !analysis_warnings(analysis).gaps;
}

bool analysis_is_sampled(const struct heap_analysis *analysis)
{
    return analysis_warnings(analysis).sample_interval;
}

static void note_frees(struct notes *notes, struct counts counts)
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
    if (counts.missed)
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

    if (warnings.sample_interval)
        notes_add(
            notes,
            "sampled every %s: the figures are estimates, and free space is unknown (shown as 0).",
            BYTES(warnings.sample_interval));
    subject_gaps(&analysis->subject, notes);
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
    if (warnings.is_cut_short)
        notes_add(notes, "--until ends the run early: what was live then need not have leaked.");
    note_frees(notes, live_heap_counts(&analysis->whole.live_heap));
}

static void note_sum(const struct heap_analysis *analysis, struct notes *notes)
{
    notes_add(notes, "each process counts at its own %s, so their sum can exceed the peak.",
              analysis->moment->kind == MOMENT_MARK ? "mark" : "end");
}

void analysis_note_outside(const struct heap_analysis *analysis, struct notes *notes,
                           const struct holdings *holdings)
{
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    const struct failure *failed = &live_heap->failed_mappings;
    const char *mappings = role_definitions[ROLE_MAPPING_HEAP].name;

    if (roles_name(analysis->subject.input, ROLE_MAPPING_HEAP) != mappings)
        mappings = "'mmap" ROLE_SUFFIX "'";
    if (holdings->resident > live_heap->peak_resident)
        note_sum(analysis, notes);
    if (live_heap->is_malloc &&
        live_heap->peak_mapped > MAX(live_heap->level.peak, MAPPED_WORTH_TELLING))
        notes_add(notes, "the program also maps up to %s by itself; --heap %s shows where.",
                  BYTES(live_heap->peak_mapped), mappings);
    if (failed->count)
        notes_add(notes, "%s mapping%s failed, the largest of %s; --heap %s shows where.",
                  COUNT(failed->count), PLURAL(failed->count), BYTES(failed->largest), mappings);
}

void analysis_note_moment(const struct heap_analysis *analysis, struct notes *notes)
{
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    bool is_at_moment =
        analysis->state == &analysis->earlier || analysis->moment->kind == MOMENT_END;

    if (live_heap_is_filtered(live_heap) && !live_heap_counts(live_heap).allocated.blocks)
        notes_add(notes, "no allocation passes --thread and --from.");
    if (analysis->state && is_at_moment &&
        analysis_holdings(analysis, false).live.bytes > live_heap->level.peak)
        note_sum(analysis, notes);
}
