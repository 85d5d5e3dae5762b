/* Sums the resident bytes of live blocks by stack, and then by site. */
#include "config.h"

#include "analysis/resident/resident_sites.h"

static void add_block(uint64_t *values, const struct sampled_heap *sampled,
                      const struct block *block)
{
    struct amount live = live_heap_weigh(sampled->heap, block);
    uint64_t own =
        sampled_heap_resident(sampled, block->address, end_of(block->address, block->size));
    uint64_t resident = MIN(sampled_heap_scale(sampled->heap, block, own), live.bytes);

    values[SITE_RESIDENT] += resident;
    values[SITE_LIVE] += live.bytes;
    values[SITE_NOT_RESIDENT] += live.bytes - resident;
    values[SITE_BLOCKS] += live.blocks;
}

static bool add_process(void *context, const struct sampled_heap *sampled)
{
    struct resident_sites *sites = context;
    const struct process_heap *heap = sampled->heap;
    uint64_t(*by_stack)[SHARE_VALUES] = array_alloc(heap->stack_totals.count, sizeof *by_stack);

    if (!by_stack)
        return false;
    VEC_FOR_EACH (block, &heap->blocks.slots)
        if (sampled_heap_lists(sampled, &block))
            add_block(by_stack[block.stack_total], sampled, &block);
    for (size_t i = 1; i < heap->stack_totals.count; i++) {
        const struct origin *origin = &heap->stack_totals.items[i].origin;
        uint64_t resident = by_stack[i][SITE_RESIDENT];

        shares_add(&sites->shares, origin, by_stack[i]);
        if (sites->tree && resident)
            tree_count(sites->tree, tree_add(sites->tree, sites->shares.calls, origin), resident,
                       0);
    }
    free(by_stack);
    return true;
}

int resident_sites_find(struct resident_sites *sites, struct heap_analysis *analysis,
                        const struct moment *moment)
{
    sites->choice = (struct sample_choice){.wants_peaks = true, .subject = SUBJECT_BLOCKS};
    int result = sample_choice_make(&sites->choice, analysis, moment);

    sites->shares.order = SITE_RESIDENT;
    sites->shares.keeps_parts = true;
    if (!result)
        result = sampled_heaps_visit(&analysis->scope, &sites->choice, add_process, sites);
    shares_sort(&sites->shares);
    if (sites->tree)
        calls_check(sites->shares.calls, tree_sum(sites->tree));
    return result;
}

void resident_sites_free(struct resident_sites *sites)
{
    shares_free(&sites->shares);
    sample_choice_free(&sites->choice);
}
