/* litl_heap stats: the totals of a run, and the state of its heap at one moment. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

static void put_run(const struct query *query, const struct heap_summary *summary)
{
    struct view *view = query->view;
    bool is_whole = command_is_of_whole_run(query);
    struct counts counts = summary->counts;
    struct resident_peaks resident = summary->resident;

    view_say(view, "The heap \"%s\", over the %s", query->analysis->scope.heap,
             is_whole ? "whole run" : "kept part");
    if (query->analysis->whole.kept_from != INT64_MIN) {
        view_figure(view, "older_blocks", "blocks live at its start", UNIT_COUNT,
                    counts.older.blocks);
        view_figure(view, "older_bytes", "bytes live at its start", UNIT_BYTES, counts.older.bytes);
    }
    view_figure(view, "allocations", "allocations", UNIT_COUNT, counts.allocated.blocks);
    view_figure(view, "frees", "frees", UNIT_COUNT, counts.frees);
    view_figure(view, "bytes_allocated", "bytes allocated", UNIT_BYTES, counts.allocated.bytes);
    view_figure(view, "peak_bytes", "peak bytes", UNIT_BYTES, summary->peak);
    view_figure(view, "peak_ns", "  reached after", UNIT_TIME, summary->peak_time);
    if (view->is_json || summary->rank_count > 1)
        view_figure(view, "sum_of_peaks", "sum of separate peaks", UNIT_BYTES,
                    summary->sum_of_peaks);
    view_figure(view, "peak_resident_bytes",
                resident.is_lower_bound ? "peak resident, at least" : "peak resident bytes",
                UNIT_BYTES, resident.at_once);
    view_flag(view, "peak_resident_is_lower_bound", resident.is_lower_bound);
    if (view->is_json || summary->rank_count > 1)
        view_figure(view, "sum_of_resident_peaks", "sum of resident peaks", UNIT_BYTES,
                    resident.sum);
    view_figure(view, "failed_allocations", "failed allocations", UNIT_COUNT, counts.failed);
    view_figure(view, "unmatched_frees", "unmatched frees", UNIT_COUNT, counts.unmatched);
    view_number(view, "double_frees", UNIT_COUNT, counts.repeated);
    view_number(view, "inherited_frees", UNIT_COUNT, counts.inherited);
    view_number(view, "missed_frees", UNIT_COUNT, counts.missed);
}

void command_figures(const struct query *query, const struct heap_summary *summary)
{
    const struct holdings *holdings = &summary->holdings;
    struct view *view = query->view;
    bool has_free_space = !query->analysis->whole.live_heap.is_summary;

    command_note_outside(query, summary);
    put_run(query, summary);
    view_break(view);
    view_say(view, "The heap %s", analysis_when(query->analysis).text);
    view_figure(view, "chunks_used", "chunks used", UNIT_COUNT, holdings->live.blocks);
    view_figure(view, "bytes_used", "bytes used (requested)", UNIT_BYTES, holdings->live.bytes);
    if (has_free_space) {
        view_figure(view, "chunks_free", "chunks free", UNIT_COUNT, holdings->free.blocks);
        view_figure(view, "bytes_free", "bytes free", UNIT_BYTES, holdings->free.bytes);
        view_figure(view, "bytes_total", "bytes total (used + free)", UNIT_BYTES,
                    holdings->live.bytes + holdings->free.bytes);
    }
    view_figure(view, "bytes_usable", "usable in the used chunks", UNIT_BYTES, holdings->usable);
    if (has_free_space)
        view_figure(view, "bytes_spanned", "spanned, with headers", UNIT_BYTES, holdings->spanned);
    view_figure(view, "mapped_bytes", "mapped by the program", UNIT_BYTES, holdings->mapped);
    view_figure(view, "resident_bytes", "resident", UNIT_BYTES, holdings->resident);
}

int command_stats(struct query *query)
{
    struct view *view = query->view;
    struct heap_summary summary;

    must(heap_summarize(query->analysis, true, &summary));
    command_figures(query, &summary);
    command_failures(query, &summary);
    if (view->is_json || summary.rank_count > 1) {
        view_break(view);
        command_rank_table(view, &summary, query->limit);
    }
    free(summary.ranks);
    view_break(view);
    if (query->analysis->whole.live_heap.is_summary) {
        view_say(view, "Free space needs a full trace, and this is a summary.");
        return 0;
    }
    view_say(view, "Free space is what no live block covers in a heap's declared regions, or else");
    view_say(view, "among the addresses that it has used, up to the highest live block.");
    return snapshot_add_stats(query);
}
