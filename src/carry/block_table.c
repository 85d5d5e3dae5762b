/* Grows a table of blocks, and keeps what an unusual block has beyond its slot. */
#include "carry/block_table.h"

#define SLOTS_AT_ONCE 128 /* so that no page is touched long before it is needed */
#define SPARSE_SLOTS (1u << 16)

/* A small table can afford to be nearly empty, which saves mispredicted branches. */
static bool add_buckets(struct block_table *table, struct pool *pool)
{
    size_t wanted = (size_t)table->fresh_end * (table->fresh_end <= SPARSE_SLOTS ? 4 : 1);
    uint32_t *buckets = wanted > (size_t)table->mask + 1
                            ? pool_take_zeroed(pool, 2 * wanted * sizeof *buckets)
                            : NULL;

    if (!buckets)
        return false;
    pool_give(pool, table->buckets, ((size_t)table->mask + 1) * sizeof *buckets);
    table->buckets = buckets;
    table->mask = (uint32_t)(2 * wanted - 1);
    table->shift = 4 + MIN(slot_page(table->mask), 12);
    return true;
}

static void link_all(struct block_table *table)
{
    TABLE_FOR_EACH (number, table) {
        struct slot *slot = table_slot(table, number);
        uint32_t *bucket = table_bucket(table, slot->address);

        slot->next = *bucket;
        *bucket = number;
    }
}

/* Without memory, the chains only get longer. */
void table_rehash(struct block_table *table, struct pool *pool)
{
    if (!add_buckets(table, pool))
        memset(table->buckets, 0, ((size_t)table->mask + 1) * sizeof *table->buckets);
    link_all(table);
}

bool table_add_page(struct block_table *table, struct pool *pool)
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
    return true;
}

bool table_add_slots(struct block_table *table, struct pool *pool)
{
    bool is_full = table->fresh == table->fresh_end;

    if (is_full && !table_add_page(table, pool))
        return false;
    if ((is_full || !table->buckets) && add_buckets(table, pool))
        link_all(table);
    if (!table->buckets)
        return false;
    uint32_t count = SLOTS_AT_ONCE - table->fresh % SLOTS_AT_ONCE;
    struct slot *slots = table_slot(table, table->spare = table->fresh);

    count = MIN(count, (2u << slot_page(table->fresh)) - table->fresh);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = (struct slot){.next = i + 1 < count ? table->fresh + i + 1 : 0};
    table->fresh += count;
    return true;
}

/* For the lower pages too, where a log may move the block. */
static bool add_details(struct block_table *table, struct pool *pool, uint32_t number)
{
    for (unsigned page = slot_page(FIRST_SLOT); page <= slot_page(number); page++)
        if (!table->details[page] &&
            !(table->details[page] = pool_take(pool, sizeof **table->details << page)))
            return false;
    return true;
}

bool table_add_block(struct block_table *table, struct pool *pool, const struct carry_block *block)
{
    struct slot slot = {block->address, block->time, carry_brief_sizes(block->size, block->usable),
                        block->stack, .thread = block->thread};

    if (table->log && !log_reserve(table, pool, block->address))
        table_end_log(table, pool);
    if (!table->log && !table_reserve(table, pool))
        return false;
    uint32_t number = table->log ? table->fresh : table->spare;
    if (!carry_brief_fits(block->size, block->usable) || block->type || block->flags ||
        block->own) {
        if (!table->details[slot_page(number)] && !add_details(table, pool, number))
            return false;
        *table_detail(table, number) =
            (struct slot_detail){block->size, block->usable, block->type, block->own};
        slot.size = SLOT_DETAILED | block->flags;
    }
    if (!table->log)
        table_insert(table, table_link(table, block->address));
    *table_slot(table, number) = slot;
    if (table->log)
        log_insert(table);
    return true;
}

void table_get_block(const struct block_table *table, uint32_t number, struct carry_block *block)
{
    const struct slot *slot = table_slot(table, number);
    bool is_detailed = slot->size & SLOT_DETAILED;
    struct slot_detail detail =
        is_detailed ? *table_detail(table, number)
                    : (struct slot_detail){carry_brief_size(slot->size),
                                           .usable = carry_brief_usable(slot->size)};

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
    table_end_log(table, pool);
    for (uint32_t first = FIRST_SLOT; first < table->fresh_end; first *= 2) {
        pool_give(pool, table_slot(table, first), first * sizeof(struct slot));
        pool_give(pool, table->details[slot_page(first)], first * sizeof **table->details);
    }
    pool_give(pool, table->buckets, ((size_t)table->mask + 1) * sizeof *table->buckets);
    memset(table, 0, sizeof *table);
}
