/* What lies behind the total of a site: the ranks that hold it, and the callers that lead to it. */
#include "config.h"

#include "analysis/heap/results.h"

#define MANY_RANKS SIZE_MAX /* of a sum, which counts only in the means */

static int compare_ranks_and_sites(const void *a, const void *b)
{
    const struct rank_site *first = a, *second = b;
    int order = COMPARE(first->rank, second->rank);

    return order ? order : COMPARE(first->site->id, second->site->id);
}

static int compare_excesses(const void *a, const void *b)
{
    const struct rank_site *first = a, *second = b;
    int order = COMPARE(first->rank, second->rank);

    if (!order)
        order = larger_first(first->bytes - MIN(first->mean, first->bytes),
                             second->bytes - MIN(second->mean, second->bytes));
    if (!order)
        order = larger_first(first->bytes, second->bytes);
    return order ? order : compare_ranks_and_sites(a, b);
}

static void join_stacks_of_sites(rank_sites_t *sites)
{
    size_t count = 0;

    vec_sort(sites, compare_ranks_and_sites);
    for (size_t i = 0; i < sites->count; i++)
        if (count && !compare_ranks_and_sites(&sites->items[count - 1], &sites->items[i]))
            sites->items[count - 1].bytes += sites->items[i].bytes;
        else
            sites->items[count++] = sites->items[i];
    sites->count = count;
}

static bool is_in_mean(const struct spread *spread, const struct rank_total *rank)
{
    return !spread->is_of_ranks || rank->process->info.rank >= 0;
}

rank_sites_t heap_rank_sites(const struct heap_analysis *analysis, struct calls *calls,
                             const struct spread *of_peaks)
{
    const struct live_heap *heap = &analysis->whole.live_heap;
    rank_sites_t sites = {0};

    FOR_EACH_STACK_TOTAL (at, heap) {
        const struct rank_total *rank = heap->process_heaps[at->process_heap].rank_total;
        uint64_t bytes = live_heap_at_own_peak(heap, at).bytes;
        bool is_sum = at->origin.flags & ORIGIN_IS_SUM;

        if (bytes && (!is_sum || is_in_mean(of_peaks, rank)))
            calls_check(
                calls,
                vec_push(&sites, (struct rank_site){
                                     is_sum ? MANY_RANKS : (size_t)(rank - heap->rank_totals.items),
                                     calls_site(calls, &at->origin), bytes, 0}));
    }
    join_stacks_of_sites(&sites);
    uint64_t *sums = array_alloc(calls->locations.count, sizeof *sums);
    if (calls_check(calls, sums) && !calls->has_failed) {
        VEC_FOR_EACH (each, &sites)
            if (each.rank == MANY_RANKS ||
                is_in_mean(of_peaks, &heap->rank_totals.items[each.rank]))
                sums[each.site->id] += each.bytes;
        for (size_t i = 0; i < sites.count; i++)
            sites.items[i].mean = sums[sites.items[i].site->id] / MAX(of_peaks->count, 1);
        vec_sort(&sites, compare_excesses);
    }
    while (sites.count && sites.items[sites.count - 1].rank == MANY_RANKS)
        sites.count--;
    free(sums);
    return sites;
}

site_callers_t heap_site_callers(const struct heap_analysis *analysis, const struct shares *sites)
{
    struct calls *calls = sites->calls;
    struct table places = {0}, seen = {0};
    site_callers_t callers = {0};

    for (size_t i = 0; i < sites->list.count; i++)
        calls_check(calls, table_put(&places, sites->list.items[i].site->id, (void *)(i + 1)));
    FOR_EACH_STACK_TOTAL (at, &analysis->whole.live_heap) {
        uintptr_t place = (uintptr_t)table_get(&places, calls_site(calls, &at->origin)->id);

        if (!place)
            continue;
        calls_unfold(calls, &at->origin);
        for (size_t i = 1; i < calls->stack.count; i++) {
            const struct location *caller = calls->stack.items[i];
            uint64_t key = (uint64_t)place << 32 | caller->id;

            if (!table_get(&seen, key))
                calls_check(calls, table_put(&seen, key, calls) &&
                                       vec_push(&callers, (struct site_caller){place - 1, caller}));
        }
    }
    table_free(&places, NULL);
    table_free(&seen, NULL);
    return callers;
}
