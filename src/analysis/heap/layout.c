/* Finds a heap's regions: those that the program declared, or else from the addresses it has used.
 */
#include "config.h"

#include "analysis/heap/layout.h"

/* glibc's sizes are one word short of a multiple of 16, and that word is the next block's header.
 */
struct extent layout_footprint(const struct live_heap *live_heap, const struct block *block)
{
    uint64_t end = block_end(block), usable = end - block->address;
    uint64_t header = !live_heap->is_malloc || usable <= 8 ? 0 : usable % 8 == 4 ? 4 : usable & 8;

    return (struct extent){block->address - MIN(header, block->address), end};
}

void layout_visit_free(const struct layout *layout, const struct heap_region *region,
                       void (*visit)(void *context, struct extent run), void *context)
{
    uint64_t at = region->start;

    for (size_t i = 0; !layout->process_heap->has_unknown_blocks && i <= region->block_count; i++) {
        struct extent next = i < region->block_count
                                 ? layout_footprint(layout->live_heap, &region->blocks[i])
                                 : (struct extent){region->end, region->end};

        if (next.start > at)
            visit(context, (struct extent){at, next.start});
        at = MAX(at, next.end);
    }
}

static void count_run(void *context, struct extent run)
{
    amount_add(context, (struct amount){1, run.end - run.start});
}

static uint64_t floor_of(const struct layout *layout)
{
    return layout->regions.count ? layout->regions.items[layout->regions.count - 1].end : 0;
}

static void add_region(struct layout *layout, struct heap_region region)
{
    /* Blocks overlap when a free was lost. */
    region.start = MAX(region.start, floor_of(layout));
    region.end = MAX(region.end, region.start);
    for (size_t i = 0; i < region.block_count; i++)
        region.used += region.blocks[i].size;
    layout_visit_free(layout, &region, count_run, &region.free);
    amount_add(&layout->free, region.free);
    layout->bytes += region.end - region.start;
    layout->has_failed |= !vec_push(&layout->regions, region);
}

/* Freed blocks may lie below the first live one. Of the lowest page, only a part is known. */
static uint64_t start_below(const struct layout *layout, const struct block *first)
{
    const struct process_heap *process_heap = layout->process_heap;
    uint64_t start = layout_footprint(layout->live_heap, first).start;
    uint64_t page = touched_reach(&process_heap->touched, first->address >> PAGE_BITS,
                                  floor_of(layout) >> PAGE_BITS);

    if (process_heap->lowest >> PAGE_BITS == page)
        return start - MIN(start, first->address - process_heap->lowest);
    return page == first->address >> PAGE_BITS ? start : MIN(start, (page + 1) << PAGE_BITS);
}

static bool is_joined(const struct layout *layout, uint64_t end, const struct block *next)
{
    uint64_t page = (end - (end > 0)) >> PAGE_BITS;

    return !block_stands_alone(layout->process_heap, next) &&
           touched_reach(&layout->process_heap->touched, next->address >> PAGE_BITS, page) <=
               page + 1;
}

/* The free space above the last live block is left out: the allocator may have given it back. */
static const struct block *infer_region(struct layout *layout, const struct block *first,
                                        const struct block *end, uint64_t limit)
{
    struct extent extent = layout_footprint(layout->live_heap, first);
    const struct block *next = first + 1;

    if (!block_stands_alone(layout->process_heap, first)) {
        if (!layout->process_heap->regions.bytes)
            extent.start = start_below(layout, first);
        for (; next < end && next->address < limit && is_joined(layout, extent.end, next); next++)
            extent.end = MAX(extent.end, block_end(next));
    }
    add_region(layout, (struct heap_region){extent.start, extent.end, first,
                                            .block_count = (size_t)(next - first)});
    return next;
}

bool layout_build(struct layout *layout, const struct live_heap *live_heap,
                  struct process_heap *process_heap)
{
    static const struct block none[1];

    blocks_sort(&process_heap->blocks);
    *layout = (struct layout){.live_heap = live_heap, .process_heap = process_heap};
    const struct block *at =
        process_heap->blocks.slots.count ? process_heap->blocks.slots.items : none;
    const struct block *end = at + process_heap->blocks.slots.count;

    FOR_EACH_RANGE (declared, &process_heap->regions) {
        while (at < end && at->address < declared->start)
            at = infer_region(layout, at, end, declared->start);
        const struct block *first = at;
        while (at < end && at->address < declared->end)
            at++;
        add_region(layout, (struct heap_region){declared->start, declared->end, first,
                                                .block_count = (size_t)(at - first)});
    }
    while (at < end)
        at = infer_region(layout, at, end, UINT64_MAX);
    return !layout->has_failed;
}

static int compare_starts(const void *a, const void *b)
{
    return larger_first(((const struct heap_region *)b)->start,
                        ((const struct heap_region *)a)->start);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct heap_region *first = a, *second = b;
    int order = larger_first(first->end - first->start, second->end - second->start);

    return order ? order : compare_starts(a, b);
}

void layout_keep_largest(struct layout *layout, size_t count)
{
    vec_sort(&layout->regions, compare_sizes);
    layout->regions.count = MIN(layout->regions.count, count);
    vec_sort(&layout->regions, compare_starts);
}

void layout_free(struct layout *layout)
{
    free(layout->regions.items);
}

struct process_heap *layout_largest_heap(const struct replay *replay)
{
    struct process_heap *largest = NULL;

    for (size_t i = 0; i < replay->live_heap.process_count; i++) {
        struct process_heap *process_heap = &replay->live_heap.process_heaps[i];

        if (replay_counts(replay, process_heap) &&
            (!largest || process_heap->live.bytes > largest->live.bytes ||
             (process_heap->live.bytes == largest->live.bytes &&
              process_heap->rank_total->level.peak > largest->rank_total->level.peak)))
            largest = process_heap;
    }
    return largest;
}
