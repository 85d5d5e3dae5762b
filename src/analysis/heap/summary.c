/* The totals of a run and of each of its ranks, and the processes that were killed. */
#include "config.h"

#include "analysis/heap/results.h"

#define MAPPED_WORTH_TELLING ((uint64_t)1 << 20)

static int compare_deaths(const void *a, const void *b)
{
    const struct death *first = a, *second = b;
    int order = larger_first(second->time, first->time);

    return order ? order : larger_first(second->process->index, first->process->index);
}

bool heap_deaths(const struct heap_analysis *analysis, bool with_routine, heap_deaths_t *deaths)
{
    *deaths = (heap_deaths_t){0};
    VEC_FOR_EACH (heap, &analysis->whole.live_heap.by_end) {
        const struct process *process = heap->process;

        if (process->info.signal && (with_routine || !gaps_is_routine_death(process)) &&
            !vec_push(deaths,
                      (struct death){process, gaps_time_to_end(process, analysis->whole.origin),
                                     MAX(heap->highest_resident, process->info.peak_resident)}))
            return false;
    }
    vec_sort(deaths, compare_deaths);
    return true;
}

static void fill_ranks(const struct heap_analysis *analysis, struct heap_summary *summary)
{
    const struct live_heap *then = &analysis->state->live_heap, *whole = &analysis->whole.live_heap;
    struct resident_peaks *resident = &summary->resident;

    for (size_t i = 0; i < summary->rank_count; i++) {
        const struct rank_total *rank = &whole->rank_totals.items[i];

        summary->ranks[i] = (struct rank_row){rank->process, i, rank->level.peak,
                                              .allocated = rank->counts.allocated};
    }
    for (size_t i = 0; i < then->process_count; i++)
        if (replay_counts(analysis->state, &then->process_heaps[i]))
            summary->ranks[then->process_heaps[i].rank_total - then->rank_totals.items].live +=
                then->process_heaps[i].live.bytes;
    VEC_FOR_EACH (heap, &whole->by_end) {
        const litl_process_info_t *info = &heap->process->info;
        uint64_t *of_rank =
            &summary->ranks[heap->rank_total - whole->rank_totals.items].peak_resident;
        uint64_t own = process_peak_resident(heap, analysis->whole.last);

        resident->is_lower_bound |=
            process_peak_may_be_older(heap) ||
            (!info->peak_resident && info->ending != LITL_ENDING_FINISHED && !heap->is_replaced);
        resident->sum += own - MIN(own, *of_rank);
        *of_rank = MAX(*of_rank, own);
        if (own > resident->most) {
            resident->most = own;
            resident->largest = heap->process;
        }
    }
    resident->is_exceeded = summary->holdings.resident > whole->peak_resident;
    resident->at_once = MAX(whole->peak_resident, resident->most);
}

static struct spread find_spread(const struct rank_row *ranks, size_t count, bool is_of_peaks)
{
    struct spread spread = {.is_of_peaks = is_of_peaks};

    for (size_t i = 0; i < count; i++)
        spread.is_of_ranks |= ranks[i].process->info.rank >= 0;
    for (const struct rank_row *rank = ranks; rank < ranks + count; rank++) {
        uint64_t bytes = is_of_peaks ? rank->peak : rank->live;

        if (spread.is_of_ranks && rank->process->info.rank < 0)
            continue;
        if (!spread.count++ || bytes > spread.most) {
            spread.most = bytes;
            spread.largest = *rank;
        }
        spread.mean += bytes;
    }
    spread.mean /= MAX(spread.count, 1);
    return spread;
}

static int compare_peaks(const void *a, const void *b)
{
    const struct rank_row *first = a, *second = b;
    int order = larger_first(first->peak, second->peak);

    return order ? order : larger_first(second->number, first->number);
}

bool heap_summarize(const struct heap_analysis *analysis, bool with_free_space,
                    struct heap_summary *summary)
{
    const struct live_heap *heap = &analysis->whole.live_heap, *then = &analysis->state->live_heap;

    *summary = (struct heap_summary){
        .command = heap->rank_totals.count ? heap->rank_totals.items->process->info.command : "",
        .counts = live_heap_counts(heap),
        .peak = heap->level.peak,
        .peak_time = heap->level.peak_step || analysis->whole.kept_from != INT64_MIN
                         ? analysis_elapsed(analysis, heap->level.peak_time)
                         : 0,
        .sum_of_peaks = live_heap_sum_of_peaks(heap),
        .short_life = heap->short_life,
        .first_double_free = heap->first_repeated,
        .failed_mappings = heap->failed_mappings,
        .holdings = analysis_holdings(analysis, with_free_space && !then->has_free_space),
        .ranks = array_alloc(heap->rank_totals.count, sizeof *summary->ranks),
        .rank_count = heap->rank_totals.count,
        .process_count = heap->by_end.count};
    if (!summary->ranks || summary->holdings.has_failed)
        return false;
    if (with_free_space && then->has_free_space) {
        summary->holdings.free = then->free;
        summary->holdings.spanned = then->spanned;
    }
    if (heap->is_malloc && heap->peak_mapped > MAX(heap->level.peak, MAPPED_WORTH_TELLING))
        summary->peak_mapped = heap->peak_mapped;
    memcpy(summary->sizes, heap->sizes, sizeof summary->sizes);
    memcpy(summary->lifetimes, heap->lifetimes, sizeof summary->lifetimes);
    for (size_t i = heap->failures.count; i-- > 0;) {
        const struct failure *at = &heap->failures.items[i];

        summary->failed = (struct failure){at->origin, summary->failed.count + at->count,
                                           MAX(summary->failed.largest, at->largest),
                                           (int64_t)analysis_elapsed(analysis, at->first_time)};
    }
    fill_ranks(analysis, summary);
    summary->of_peaks = find_spread(summary->ranks, summary->rank_count, true);
    summary->of_live = find_spread(summary->ranks, summary->rank_count, false);
    qsort(summary->ranks, summary->rank_count, sizeof *summary->ranks, compare_peaks);
    return true;
}
