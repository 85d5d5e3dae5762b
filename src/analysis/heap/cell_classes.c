/* Sorts the cells of an address map by state, by site or by age. */
#include "config.h"

#include "analysis/heap/results.h"

/* Gives the number of each stack total's site, to be freed. */
static uint8_t *number_sites(const struct layout *layout, struct shares *sites)
{
    const struct live_heap *heap = layout->live_heap;
    uint8_t *numbers = array_alloc(heap->stack_totals.count, 1);

    FOR_EACH_STACK_TOTAL (at, heap)
        if (at->process_heap == layout->process_heap->process->index)
            shares_add(sites, &at->origin,
                       (uint64_t[SHARE_VALUES]){at->live.bytes, at->live.blocks});
    shares_sort(sites);
    sites->list.count = MIN(sites->list.count, CELL_SITES);
    for (size_t i = 0; calls_check(sites->calls, numbers) && i < heap->stack_totals.count; i++) {
        const struct stack_total *at = &heap->stack_totals.items[i];
        const struct location *site =
            i && at->live.blocks ? calls_site(sites->calls, &at->origin) : NULL;

        while (numbers[i] < sites->list.count && sites->list.items[numbers[i]].site != site)
            numbers[i]++;
    }
    return numbers;
}

static uint64_t age_of(const struct block *block, int64_t now)
{
    return block && now > block->time ? (uint64_t)time_between(block->time, now) : 0;
}

struct cell_classes heap_classify_cells(const struct heap_analysis *analysis, struct calls *calls,
                                        const struct layout *layout, const struct raster *raster,
                                        enum colouring colouring)
{
    struct cell_classes classes = {array_alloc(raster->cells.count, 1), .sites = {calls}};
    uint8_t *sites = colouring == COLOUR_SITE ? number_sites(layout, &classes.sites) : NULL;
    int64_t now = MIN(analysis->state->time, layout->process_heap->end);
    uint64_t oldest = 0;

    for (size_t i = 0; i < raster->cells.count; i++)
        oldest = MAX(oldest, age_of(raster->cells.items[i].block, now));
    classes.age_band = oldest / CELL_AGES + 1;
    for (size_t i = 0; calls_check(calls, classes.cells) && i < raster->cells.count; i++) {
        const struct block *block = raster->cells.items[i].block;

        classes.cells[i] = (uint8_t)cell_state(&raster->cells.items[i]);
        if (block && sites)
            classes.cells[i] = (uint8_t)(CELL_SPARSE + sites[block->stack_total]);
        else if (block && colouring == COLOUR_AGE)
            classes.cells[i] = (uint8_t)(CELL_SPARSE + age_of(block, now) / classes.age_band);
    }
    free(sites);
    return classes;
}
