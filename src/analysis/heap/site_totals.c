/* Sums the figures of the call stacks by site, in a tree, or all together. */
#include "config.h"

#include "analysis/heap/results.h"

static const struct replay *replay_for(const struct heap_analysis *analysis, unsigned figure)
{
    return figure & OF_RUN ? &analysis->whole : analysis->state;
}

ALWAYS_INLINE uint64_t figure_of(const struct replay *replay, const struct stack_total *at,
                                 unsigned figure)
{
    figure &= ~OF_RUN;
    struct amount amount = figure <= LIVE_BLOCKS        ? replay_live(replay, at)
                           : figure <= ALLOCATED_BLOCKS ? at->allocated
                           : figure <= PEAK_BLOCKS      ? live_heap_at_peak(&replay->live_heap, at)
                                                        : at->short_lived;
    return figure % 2 ? amount.bytes : amount.blocks;
}

/* In batches, so that the frames of the stacks that count can be fetched ahead. */
static void add_figures(const struct heap_analysis *analysis, const struct replay *replay,
                        struct shares *shares, const uint8_t figures[SHARE_VALUES])
{
    enum { BATCH = 64 };
    const struct stack_total *all = replay->live_heap.stack_totals.items;

    for (size_t first = 1; first < replay->live_heap.stack_totals.count; first += BATCH) {
        size_t count = MIN(replay->live_heap.stack_totals.count - first, BATCH), kept = 0;
        uint64_t values[BATCH][SHARE_VALUES] = {0}, any[BATCH] = {0};
        uint8_t chosen[BATCH];

        for (size_t i = 0; i < SHARE_VALUES; i++)
            if (figures[i] && replay_for(analysis, figures[i]) == replay)
                for (size_t n = 0; n < count; n++)
                    any[n] |= values[n][i] = figure_of(replay, &all[first + n], figures[i]);
        for (size_t n = 0; n < count; n++) {
            chosen[kept] = (uint8_t)n;
            kept += any[n] != 0;
        }
        for (size_t n = 0; n < kept; n++)
            calls_prefetch(&all[first + chosen[n]].origin);
        for (size_t n = 0; n < kept; n++)
            shares_add(shares, &all[first + chosen[n]].origin, values[chosen[n]]);
    }
}

/* Only the sites join the two replays: each numbers its stack totals as it meets them. */
void heap_sites(const struct heap_analysis *analysis, struct shares *shares,
                const uint8_t figures[SHARE_VALUES])
{
    add_figures(analysis, replay_for(analysis, figures[0]), shares, figures);
    if (analysis->state != &analysis->whole)
        add_figures(analysis, replay_for(analysis, figures[0] ^ OF_RUN), shares, figures);
    shares_sort(shares);
}

uint64_t heap_total(const struct heap_analysis *analysis, unsigned figure)
{
    const struct replay *replay = replay_for(analysis, figure);
    uint64_t total = 0;

    FOR_EACH_STACK_TOTAL (at, &replay->live_heap)
        total += figure_of(replay, at, figure);
    return total;
}

void heap_tree(const struct heap_analysis *analysis, struct calls *calls, struct tree *tree,
               unsigned figure)
{
    const struct replay *replay = replay_for(analysis, figure);

    FOR_EACH_STACK_TOTAL (at, &replay->live_heap)
        if (figure_of(replay, at, figure))
            tree_count(tree, tree_add(tree, calls, &at->origin), figure_of(replay, at, figure), 0);
    calls_check(calls, tree_sum(tree));
}

struct heap_churn heap_churn(const struct heap_analysis *analysis, struct calls *calls)
{
    const struct live_heap *heap = &analysis->state->live_heap;
    struct shares empty = {calls, .keeps_parts = true};
    struct heap_churn churn = {live_heap_counts(heap).allocated.blocks, heap->short_life, empty,
                               empty, empty};

    churn.grown.largest = 1 << 2;
    FOR_EACH_STACK_TOTAL (at, heap) {
        shares_add(&churn.short_lived, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->short_lived.blocks, at->short_lived.bytes});
        shares_add(&churn.grown, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->grown.blocks, at->grown.bytes, at->longest_growth});
        shares_add(&churn.cross_thread, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->freed_elsewhere.blocks, at->freed_elsewhere.bytes});
    }
    shares_sort(&churn.short_lived);
    shares_sort(&churn.grown);
    shares_sort(&churn.cross_thread);
    return churn;
}

struct shares heap_failures(const struct heap_analysis *analysis, struct calls *calls)
{
    struct shares shares = {calls, .by_stack = true, .largest = 1};

    VEC_FOR_EACH (failure, &analysis->whole.live_heap.failures)
        shares_add(&shares, &failure.origin,
                   (uint64_t[SHARE_VALUES]){failure.largest, failure.count});
    shares_sort(&shares);
    return shares;
}

struct shares heap_imbalance(const struct heap_analysis *analysis, struct calls *calls,
                             const struct spread *spread)
{
    enum { EXCESS, LARGEST, MEAN };
    const struct live_heap *heap =
        &replay_for(analysis, spread->is_of_peaks ? OF_RUN : 0)->live_heap;
    struct shares shares = {calls, .order = LARGEST, .drops_zeros = true};

    FOR_EACH_STACK_TOTAL (at, heap) {
        const struct rank_total *rank = heap->process_heaps[at->process_heap].rank_total;
        uint64_t bytes = spread->is_of_peaks ? live_heap_at_own_peak(heap, at).bytes
                                             : replay_live(analysis->state, at).bytes;
        bool is_largest =
            rank->process == spread->largest.process && !(at->origin.flags & ORIGIN_IS_SUM);

        if (!spread->is_of_ranks || rank->process->info.rank >= 0)
            shares_add(&shares, &at->origin,
                       (uint64_t[SHARE_VALUES]){0, is_largest ? bytes : 0, bytes});
    }
    for (size_t i = 0; i < shares.list.count; i++) {
        uint64_t *values = shares.list.items[i].values;

        values[MEAN] /= MAX(spread->count, 1);
        values[EXCESS] = values[LARGEST] - MIN(values[MEAN], values[LARGEST]);
    }
    shares.order = EXCESS;
    shares_sort(&shares);
    return shares;
}
