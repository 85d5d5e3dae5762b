/* Makes room by dropping the smallest blocks, which matter least to any answer about memory. */
#include "carry/heap.h"

/* Eight for each power of two. */
#define SIZE_BINS 496

struct dropping {
    unsigned bin; /* all below it go */
    size_t left;  /* and this many of its own */
};

static unsigned bin_of(uint64_t size)
{
    unsigned shift = 60 - (unsigned)__builtin_clzll(size | 8);

    return 8 * shift + (unsigned)(size >> shift);
}

static uint64_t size_in_slot(const struct heap *heap, uint32_t number)
{
    struct carry_block block;

    table_get_block(&heap->table, number, &block);
    return block.size;
}

static struct dropping plan(const struct heaps *heaps, size_t count)
{
    struct dropping dropping = {0, count};
    uint32_t bins[SIZE_BINS] = {0};

    for (const struct heap *heap = heaps->first; heap; heap = heap->next) {
        TABLE_FOR_EACH (number, &heap->table)
            bins[bin_of(size_in_slot(heap, number))]++;
        HEAP_FOR_EACH_RANGE (range, heap)
            bins[bin_of(range->block.size)]++;
    }
    while (dropping.bin < SIZE_BINS && bins[dropping.bin] < dropping.left)
        dropping.left -= bins[dropping.bin++];
    return dropping;
}

static bool goes(struct heaps *heaps, struct dropping *dropping, uint64_t size)
{
    unsigned bin = bin_of(size);

    if (bin > dropping->bin || (bin == dropping->bin && !dropping->left))
        return false;
    dropping->left -= bin == dropping->bin;
    heaps_count_loss(heaps, size);
    return true;
}

void heaps_drop_smallest(struct heaps *heaps, size_t most)
{
    if (heaps->count <= most)
        return;
    for (struct heap *heap = heaps->first; heap; heap = heap->next)
        table_end_log(&heap->table, &heaps->pool);
    struct dropping dropping = plan(heaps, heaps->count - most);

    for (struct heap *heap = heaps->first; heap; heap = heap->next) {
        struct block_table *table = &heap->table;

        TABLE_FOR_EACH (number, table)
            if (goes(heaps, &dropping, size_in_slot(heap, number)))
                heap_release(heaps, heap, table_link(table, table_slot(table, number)->address),
                             CARRY_DROPPED, NULL);
        if (!table->count)
            table_clear(table, &heaps->pool);
        for (struct range_node *range = heap_next_range(heap, 0), *next; range; range = next) {
            next = heap_next_range(heap, range->end);
            if (!goes(heaps, &dropping, range->block.size))
                continue;
            if (heap->is_mappings)
                heaps_tell(heaps, &range->block, CARRY_DROPPED, NULL);
            heap_remove_range(heaps, heap, range);
        }
    }
}
