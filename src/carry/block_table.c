/* Grows a table of blocks, and keeps what an unusual block has beyond its slot. */
#include "carry/block_table.h"

#define SLOTS_AT_ONCE 128 /* so that no page is touched long before it is needed */
#define SPARSE_SLOTS (1u << 16)

static size_t page_slots(unsigned page)
{
    return (size_t)1 << page;
}

/* Without memory, the chains only get longer. A small table can afford to be nearly empty, which
 * saves mispredicted branches. */
static void add_buckets(struct block_table *table, struct pool *pool)
{
    size_t wanted = (size_t)table->fresh_end * (table->fresh_end <= SPARSE_SLOTS ? 4 : 1);

    if (wanted <= (size_t)table->mask + 1)
        return;
    uint32_t *buckets = pool_take_zeroed(pool, 2 * wanted * sizeof *buckets);
    if (!buckets)
        return;
    pool_give(pool, table->buckets, ((size_t)table->mask + 1) * sizeof *buckets);
    table->buckets = buckets;
    table->mask = (uint32_t)(2 * wanted - 1);
    table->shift = 4 + MIN(slot_page(table->mask), 12);
    TABLE_FOR_EACH (number, table) {
        struct slot *slot = table_slot(table, number);
        uint32_t *bucket = table_bucket(table, slot->address);

        slot->next = *bucket;
        *bucket = number;
    }
}

static bool add_page(struct block_table *table, struct pool *pool)
{
    uint32_t first = MAX(table->fresh_end, FIRST_SLOT);
    struct slot *slots = first < (sizeof(size_t) < 8 ? 1u << 25 : 1u << 30)
                             ? pool_take(pool, first * sizeof *slots)
                             : NULL;

    if (!slots)
        return false;
    table->slots[slot_page(first)] = (uintptr_t)slots - first * sizeof *slots;
    table->fresh = first;
    table->fresh_end = 2 * first;
    add_buckets(table, pool);
    return true;
}

bool table_add_slots(struct block_table *table, struct pool *pool)
{
    if (table->fresh == table->fresh_end && !add_page(table, pool))
        return false;
    if (!table->buckets)
        add_buckets(table, pool);
    if (!table->buckets)
        return false;
    uint32_t count = MIN(table->fresh_end - table->fresh, SLOTS_AT_ONCE);
    struct slot *slots = table_slot(table, table->spare = table->fresh);

    for (uint32_t i = 0; i < count; i++)
        slots[i] = (struct slot){.next = i + 1 < count ? table->fresh + i + 1 : 0};
    table->fresh += count;
    return true;
}

static struct slot_detail *detail_of(const struct block_table *table, uint32_t number)
{
    return &table->details[slot_page(number)][number - page_slots(slot_page(number))];
}

bool table_add_block(struct block_table *table, struct pool *pool, const struct carry_block *block)
{
    uint32_t size = (uint32_t)block->size;

    if (!table_reserve(table, pool))
        return false;
    if (block->size >= SLOT_DETAILED || block->usable != heap_usual_size(block->size) ||
        block->type || block->flags || block->own) {
        unsigned page = slot_page(table->spare);

        if (!table->details[page] &&
            !(table->details[page] = pool_take(pool, page_slots(page) * sizeof **table->details)))
            return false;
        *detail_of(table, table->spare) =
            (struct slot_detail){block->size, block->usable, block->type, block->own};
        size = SLOT_DETAILED | block->flags;
    }
    *table_insert(table, table_link(table, block->address)) =
        (struct slot){block->address, block->time, size, block->stack, block->thread, 0};
    return true;
}

void table_get_block(const struct block_table *table, uint32_t number, struct carry_block *block)
{
    const struct slot *slot = table_slot(table, number);
    bool is_detailed = slot->size & SLOT_DETAILED;
    struct slot_detail detail =
        is_detailed ? *detail_of(table, number)
                    : (struct slot_detail){slot->size, .usable = heap_usual_size(slot->size)};

    block->address = slot->address;
    block->size = detail.size;
    block->usable = detail.usable;
    block->time = slot->time;
    block->thread = slot->thread;
    block->stack = slot->stack;
    block->type = detail.type;
    block->flags = is_detailed ? slot->size & ~SLOT_DETAILED : 0;
    block->own = detail.own;
}

void table_clear(struct block_table *table, struct pool *pool)
{
    for (uint32_t first = FIRST_SLOT; first < table->fresh_end; first *= 2) {
        pool_give(pool, table_slot(table, first), first * sizeof(struct slot));
        pool_give(pool, table->details[slot_page(first)], first * sizeof **table->details);
    }
    pool_give(pool, table->buckets, ((size_t)table->mask + 1) * sizeof *table->buckets);
    memset(table, 0, sizeof *table);
}
