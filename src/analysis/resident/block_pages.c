/* Goes through the live blocks and the areas together, both by address. */
#include "config.h"

#include "analysis/resident/block_pages.h"

#include "analysis/heap/layout.h"

/* Blocks that were not sampled lie in the allocator's areas, or in mappings of their own, which
 * nothing has explained. */
enum pool { POOL_ALLOCATOR, POOL_UNEXPLAINED, POOLS };

struct sweep {
    struct areas *areas;
    size_t next;        /* the first area that ends after `until` */
    uint64_t until;     /* nothing below is taken again: blocks overlap if a free was lost */
    struct extent full; /* the latest run whose pages are all resident */
};

static enum pool pool_of(const struct area *area)
{
    enum resident_class kind = area->item.kind;

    return kind == RESIDENT_FREE || kind == RESIDENT_UNKNOWN_HEAP ? POOL_ALLOCATOR
           : kind == RESIDENT_UNEXPLAINED                         ? POOL_UNEXPLAINED
                                                                  : POOLS;
}

static const struct area *area_at(struct sweep *sweep, uint64_t address)
{
    const struct area *list = sweep->areas->list.items;
    size_t at = sweep->next;

    while (at < sweep->areas->list.count && list[at].extent.end <= address)
        at++;
    return at < sweep->areas->list.count && list[at].extent.start <= address ? &list[at] : NULL;
}

/* Most blocks lie in the same run as the one before. */
static uint64_t resident_within(struct sweep *sweep, uint64_t start, uint64_t end)
{
    const struct page_sample *sample = &sweep->areas->sampled->sample;

    if (start >= end)
        return 0;
    if (start >= sweep->full.start && end <= sweep->full.end)
        return end - start;
    size_t index = page_sample_first_run(sample, start);
    const struct page_run *run = index < sample->runs.count ? &sample->runs.items[index] : NULL;
    if (run && run->resident == run->end - run->start)
        sweep->full = (struct extent){run->start, run->end};
    return sampled_heap_resident(sweep->areas->sampled, start, end);
}

/* A block whose free is missing must not take what the tracer or a library has there now. */
static uint64_t take(struct sweep *sweep, uint64_t start, uint64_t end)
{
    struct areas *areas = sweep->areas;
    uint64_t sum = 0;

    start = MAX(start, sweep->until);
    if (start >= end)
        return 0;
    sweep->until = end;
    for (; sweep->next < areas->list.count; sweep->next++) {
        struct area *area = &areas->list.items[sweep->next];
        uint64_t bytes = area->item.kind == RESIDENT_LITL || area->item.kind == RESIDENT_CODE
                             ? 0
                             : resident_within(sweep, MAX(start, area->extent.start),
                                               MIN(end, area->extent.end));

        area->item.resident -= bytes;
        sum += bytes;
        if (area->extent.end > end)
            break;
    }
    return sum;
}

/* A block in a mapping of its own has two words before it, and the whole pages. */
static struct extent footprint_of(const struct sampled_heap *sampled, const struct block *block,
                                  bool has_own_mapping)
{
    struct extent extent = layout_footprint(&(struct live_heap){.is_malloc = true}, block);
    uint64_t mask = sampled->sample.page_size - 1;

    if (has_own_mapping && !(extent.end & mask))
        extent.start =
            (block->address - MIN(block->address, (uint64_t)2 * sampled->process->word_size)) &
            ~mask;
    return extent;
}

/* Shares `total` out in proportion to weights that add up to `whole`, and loses nothing to
 * rounding. If `total` is no more than `whole`, no share is more than its weight. */
struct sharing {
    uint64_t total, whole;
};

static uint64_t share_out(struct sharing *sharing, uint64_t weight)
{
    uint64_t rest = sharing->whole - weight;
    uint64_t share =
        weight ? (uint64_t)((double)sharing->total * ((double)weight / (double)sharing->whole)) : 0;

    share =
        MAX(MIN(share, MIN(weight, sharing->total)), sharing->total - MIN(rest, sharing->total));
    *sharing = (struct sharing){sharing->total - share, rest};
    return share;
}

/* The extras have POOLS entries for each stack total. */
static void take_estimates(struct areas *areas, enum pool pool, const struct stack_pages *extras,
                           struct stack_pages *stacks)
{
    size_t count = areas->sampled->heap->stack_totals.count;
    uint64_t wanted = 0, room = 0;

    for (size_t i = 0; i < count; i++)
        wanted += extras[i * POOLS + pool].resident + extras[i * POOLS + pool].overhead;
    VEC_FOR_EACH (area, &areas->list)
        room += pool_of(&area) == pool ? area.item.resident : 0;
    struct sharing gains = {MIN(wanted, room), wanted}, losses = {MIN(wanted, room), room};
    for (size_t i = 0; i < count; i++) {
        stacks[i].resident += share_out(&gains, extras[i * POOLS + pool].resident);
        stacks[i].overhead += share_out(&gains, extras[i * POOLS + pool].overhead);
    }
    for (struct area *at = areas->list.items; at && at < areas->list.items + areas->list.count;
         at++)
        if (pool_of(at) == pool)
            at->item.resident -= share_out(&losses, at->item.resident);
}

struct stack_pages *block_pages_take(struct areas *areas)
{
    const struct process_heap *heap = areas->sampled->heap;
    size_t count = heap->stack_totals.count;
    struct stack_pages *stacks = array_alloc(count, sizeof *stacks);
    struct stack_pages *extras =
        array_alloc(heap->sample_interval ? count : 0, POOLS * sizeof *extras);
    struct sweep sweep = {areas, .next = 0};

    for (size_t i = 0; stacks && extras && i < heap->blocks.slots.count; i++) {
        const struct block *block = &heap->blocks.slots.items[i];
        const struct area *area = area_at(&sweep, block->address);
        enum pool pool = area ? pool_of(area) : POOLS;
        struct extent footprint = footprint_of(areas->sampled, block, pool == POOL_UNEXPLAINED);
        uint64_t end = end_of(block->address, block->size);
        uint64_t next = i + 1 < heap->blocks.slots.count ? block[1].address : UINT64_MAX;
        uint64_t overhead = take(&sweep, footprint.start, block->address);
        uint64_t resident = take(&sweep, block->address, MIN(end, next));

        overhead += take(&sweep, MIN(end, next), MIN(footprint.end, next));
        stacks[block->stack_total].resident += resident;
        stacks[block->stack_total].overhead += overhead;
        if (!heap->sample_interval || pool == POOLS)
            continue;
        struct stack_pages *extra = &extras[(size_t)block->stack_total * POOLS + pool];
        extra->resident += sampled_heap_scale(heap, block, resident) - resident;
        extra->overhead += sampled_heap_scale(heap, block, overhead) - overhead;
    }
    for (enum pool pool = 0; stacks && extras && heap->sample_interval && pool < POOLS; pool++)
        take_estimates(areas, pool, extras, stacks);
    if (!extras)
        free(stacks);
    stacks = extras ? stacks : NULL;
    free(extras);
    return stacks;
}
