/* Mappings and regions, which can lose a part. They lie in a treap, since a program may make
 * millions, each below the last. See analysis/heap/mappings.c. */
#include "carry/heap.h"

static uint64_t range_end(uint64_t start, uint64_t size)
{
    return start + MIN(size, UINT64_MAX - start);
}

static uint64_t priority(const struct range_node *range)
{
    uint64_t hash = range->block.address * 0x9e3779b97f4a7c15u;

    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93u;
}

struct range_node *heap_next_range(const struct heap *heap, uint64_t address)
{
    struct range_node *found = NULL;

    for (struct range_node *range = heap->ranges; range;
         range = range->sides[range->end <= address])
        if (range->end > address)
            found = range;
    return found;
}

static void insert(struct heap *heap, struct range_node *range)
{
    struct range_node **link = &heap->ranges, **ends[] = {&range->sides[0], &range->sides[1]};

    while (*link && priority(*link) > priority(range))
        link = &(*link)->sides[(*link)->end < range->end];
    for (struct range_node *at = *link; at;) {
        bool is_after = at->end > range->end;

        *ends[is_after] = at;
        ends[is_after] = &at->sides[!is_after];
        at = at->sides[!is_after];
    }
    *ends[0] = *ends[1] = NULL;
    *link = range;
}

void heap_remove_range(struct heaps *heaps, struct heap *heap, struct range_node *range)
{
    struct range_node **link = &heap->ranges, *tops[] = {range->sides[0], range->sides[1]};

    while (*link != range)
        link = &(*link)->sides[(*link)->end < range->end];
    while (tops[0] && tops[1]) {
        bool side = priority(tops[1]) > priority(tops[0]);

        *link = tops[side];
        link = &tops[side]->sides[!side];
        tops[side] = *link;
    }
    *link = tops[0] ? tops[0] : tops[1];
    pool_give(&heaps->pool, range, sizeof *range);
    heaps->count--;
}

static void add(struct heaps *heaps, struct heap *heap, struct carry_block block, uint64_t end,
                enum carry_change change, const struct carry_event *event)
{
    if (block.address >= end)
        return;
    struct range_node *range = pool_take(&heaps->pool, sizeof *range);
    if (heap->is_mappings)
        heaps_tell(heaps, &block, change, event);
    if (!range) {
        if (heap->is_mappings)
            heaps_tell(heaps, &block, CARRY_DROPPED, NULL);
        heaps_count_loss(heaps, block.size);
        return;
    }
    *range = (struct range_node){block, .end = end};
    insert(heap, range);
    heaps->count++;
}

static void add_piece(struct heaps *heaps, struct heap *heap, struct carry_block piece,
                      uint64_t start, uint64_t end, const struct carry_event *event)
{
    piece.size = MIN(end, MAX(start, range_end(piece.address, piece.size))) - start;
    piece.address = start;
    piece.usable = end - start;
    add(heaps, heap, piece, end, CARRY_PIECE, event);
}

/* False if nothing lay there. */
static bool cut(struct heaps *heaps, struct heap *heap, uint64_t start, uint64_t end,
                const struct carry_event *event)
{
    struct range_node *range;
    bool has_cut = false;

    for (; start < end && (range = heap_next_range(heap, start)) && range->block.address < end;
         has_cut = true) {
        struct range_node old = *range;
        bool is_whole = start <= old.block.address && old.end <= end;

        heap_remove_range(heaps, heap, range);
        if (heap->is_mappings)
            heaps_tell(heaps, &old.block, is_whole ? CARRY_FREED : CARRY_SPLIT, event);
        add_piece(heaps, heap, old.block, old.block.address, start, event);
        add_piece(heaps, heap, old.block, end, old.end, event);
    }
    return has_cut;
}

void heap_take_mapping(struct heaps *heaps, struct heap *heap, const struct carry_event *event,
                       const struct heap_call *call)
{
    const struct carry_block *block = &call->block;
    bool is_free = event->type == RECORD_FREE;
    uint64_t start = is_free ? block->address : call->old_address;
    uint64_t end = range_end(start, is_free ? block->size : call->old_size);

    if (event->type > RECORD_FREE || !block->address)
        return;
    const struct range_node *whole = start && start == end ? heap_next_range(heap, start) : NULL;
    if (whole && whole->block.address == start)
        end = whole->end;
    if (start && !cut(heaps, heap, start, end, event))
        heaps_tell_stray(heaps, start, event);
    if (is_free)
        return;
    /* It replaces what it overlaps, as MAP_FIXED does. */
    end = range_end(block->address, MAX(MAX(block->size, block->usable), 1));
    cut(heaps, heap, block->address, end, event);
    add(heaps, heap, *block, end, CARRY_CAME, event);
}

void heap_take_region(struct heaps *heaps, struct heap *heap, const struct carry_event *event,
                      const struct heap_call *call)
{
    uint64_t end = range_end(call->block.address, call->block.size);

    cut(heaps, heap, call->block.address, end, event);
    if (event->type == RECORD_REGION_ADD)
        add(heaps, heap, call->block, end, CARRY_CAME, event);
}
