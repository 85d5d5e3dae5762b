/* litl_heap ranks: how memory is spread over the ranks, and why. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

void command_rank_table(struct view *view, const struct heap_summary *summary, size_t limit)
{
    static const struct heading headings[] = {{"peak_bytes", "peak", UNIT_BYTES},
                                              {"live_bytes", "live", UNIT_BYTES},
                                              {"bytes_allocated", "allocated", UNIT_BYTES},
                                              {"allocations", "calls", UNIT_COUNT}};
    size_t count = MIN(summary->rank_count, limit);

    view_number(view, "rank_count", UNIT_COUNT, summary->rank_count);
    view_table(view, "ranks", headings, COUNT_OF(headings), "rank or process");
    for (const struct rank_row *at = summary->ranks; at < summary->ranks + count; at++) {
        view_row(view, (uint64_t[]){at->peak, at->live, at->allocated.bytes, at->allocated.blocks});
        view_name(view, "name", process_phrase(at->process).text);
        command_process_ids(view, at->process);
        view_string(view, "host", at->process->info.host);
        view_number(view, "peak_resident_bytes", UNIT_BYTES, at->peak_resident);
        view_end_row(view);
    }
    view_end_table(view, summary->rank_count - count);
}

static void put_imbalance(struct query *query, const struct spread *spread)
{
    static const struct heading headings[] = {{"excess_bytes", "excess", UNIT_BYTES},
                                              {"largest_bytes", "there", UNIT_BYTES},
                                              {"mean_bytes", "mean", UNIT_BYTES}};
    struct view *view = query->view;
    uint64_t ratio = spread->mean ? share_of(spread->most, spread->mean) : share_of(1, 1);

    if (!spread->largest.process)
        return;
    view_break(view);
    view_say(view, "Imbalance %s: %s has %s, %.2f times the mean of %s",
             spread->is_of_peaks ? "of the peaks" : analysis_when(query->analysis).text,
             process_phrase(spread->largest.process).text, BYTES(spread->most), (double)ratio / 1e6,
             BYTES(spread->mean));
    view_begin(view, spread->is_of_peaks ? "peak" : "live", '{');
    view_string(view, "largest", process_phrase(spread->largest.process).text);
    view_number(view, "max_bytes", UNIT_BYTES, spread->most);
    view_number(view, "mean_bytes", UNIT_BYTES, spread->mean);
    view_number(view, "imbalance", UNIT_SHARE, ratio);
    struct shares shares = heap_imbalance(query->analysis, query->calls, spread);
    view_shares(view, "sites", &shares, headings, COUNT_OF(headings), query->limit, true);
    view_end(view, '}');
    shares_free(&shares);
}

int command_ranks(struct query *query)
{
    struct view *view = query->view;
    struct heap_summary summary;

    must(heap_summarize(query->analysis, false, &summary));
    view_say(view, "Each one's own peak, and its live bytes %s",
             analysis_when(query->analysis).text);
    command_rank_table(view, &summary,
                       query->has_limit ? query->limit
                       : view->is_json  ? SIZE_MAX
                                        : 64);
    put_imbalance(query, &summary.of_peaks);
    put_imbalance(query, &summary.of_live);
    free(summary.ranks);
    return 0;
}
