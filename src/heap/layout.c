/* Finds a heap's regions: those that the program declared, or else from the addresses it has used.
 */
#include "config.h"

#include "heap/layout.h"

/* glibc's sizes are one word short of a multiple of 16, and that word is the next block's header.
 */
struct extent layout_footprint(const struct ledger *ledger, const struct block *block)
{
    uint64_t end = block_end(block), usable = end - block->address;
    uint64_t header = !ledger->is_malloc || usable <= 8 ? 0 : usable % 8 == 4 ? 4 : usable & 8;

    return (struct extent){block->address - MIN(header, block->address), end};
}

void layout_visit_free(const struct layout *layout, const struct heap_region *region,
                       void (*visit)(void *context, struct extent run), void *context)
{
    uint64_t at = region->start;

    for (size_t i = 0; !layout->space->sample_interval && i <= region->block_count; i++) {
        struct extent next = i < region->block_count
                                 ? layout_footprint(layout->ledger, &region->blocks[i])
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
    must_push(&layout->regions, region);
}

/* Freed blocks may lie below the first live one. Of the lowest page, only a part is known. */
static uint64_t start_below(const struct layout *layout, const struct block *first)
{
    const struct space *space = layout->space;
    uint64_t start = layout_footprint(layout->ledger, first).start;
    uint64_t page =
        touched_reach(&space->touched, first->address >> PAGE_BITS, floor_of(layout) >> PAGE_BITS);

    if (space->lowest >> PAGE_BITS == page)
        return start - MIN(start, first->address - space->lowest);
    return page == first->address >> PAGE_BITS ? start : MIN(start, (page + 1) << PAGE_BITS);
}

static bool is_joined(const struct layout *layout, uint64_t end, const struct block *next)
{
    uint64_t page = (end - (end > 0)) >> PAGE_BITS;

    return !block_stands_alone(layout->ledger, next) &&
           touched_reach(&layout->space->touched, next->address >> PAGE_BITS, page) <= page + 1;
}

/* The free space above the last live block is left out: the allocator may have given it back. */
static const struct block *infer_region(struct layout *layout, const struct block *first,
                                        const struct block *end, uint64_t limit)
{
    struct extent extent = layout_footprint(layout->ledger, first);
    const struct block *next = first + 1;

    if (!block_stands_alone(layout->ledger, first)) {
        if (!layout->space->regions.bytes)
            extent.start = start_below(layout, first);
        for (; next < end && next->address < limit && is_joined(layout, extent.end, next); next++)
            extent.end = MAX(extent.end, block_end(next));
    }
    add_region(layout, (struct heap_region){extent.start, extent.end, first,
                                            .block_count = (size_t)(next - first)});
    return next;
}

void layout_build(struct layout *layout, const struct ledger *ledger, struct space *space)
{
    static const struct block none[1];

    blocks_sort(&space->blocks);
    *layout = (struct layout){.ledger = ledger, .space = space};
    const struct block *at = space->blocks.slots.count ? space->blocks.slots.items : none;
    const struct block *end = at + space->blocks.slots.count;

    FOR_EACH_RANGE (declared, &space->regions) {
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
}

void layout_free(struct layout *layout)
{
    free(layout->regions.items);
}

struct space *layout_largest_space(const struct replay *replay)
{
    struct space *largest = NULL;

    for (size_t i = 0; i < replay->ledger.space_count; i++) {
        struct space *space = &replay->ledger.spaces[i];

        if (replay_counts(replay, space) &&
            (!largest || space->live.bytes > largest->live.bytes ||
             (space->live.bytes == largest->live.bytes &&
              space->member->level.peak > largest->member->level.peak)))
            largest = space;
    }
    return largest;
}
