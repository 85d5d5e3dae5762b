/* One heap's live blocks, in slots of 32 bytes that growing does not move. A zeroed table is empty.
 *
 * It is either hashed by address, or a log; see block_log.c. A log is much quicker to change, but
 * can tell only whether an address has a block, and has no links. */
#ifndef CARRY_BLOCK_TABLE_H
#define CARRY_BLOCK_TABLE_H

#include "carry/memory.h"

/* Slots are numbered from this, and page `n` has those whose top bit is `n`. */
#define FIRST_SLOT 32u
#define SLOT_PAGES 32

/* A slot's `size` is a brief's; or it has this bit, the block's flags, and a slot_detail. */
#define SLOT_DETAILED (1u << 31)

struct slot {
    uint64_t address; /* 0 if it is not in use */
    int64_t time;
    uint32_t size, stack, thread;
    uint32_t next; /* in its bucket or the free list, or 0 */
};

struct slot_detail {
    uint64_t size, usable;
    uint32_t type, own;
};

struct block_table {
    uint32_t *buckets;
    uint32_t mask, shift;
    uint32_t spare;
    uint32_t fresh, fresh_end; /* slots that were never used */
    size_t count;
    struct block_log *log; /* null while it is hashed */
    uint64_t hashed_calls; /* since it last tried to become a log */
    unsigned log_tries;
    uintptr_t slots[SLOT_PAGES]; /* for each page, where slot 0 would be */
    struct slot_detail *details[SLOT_PAGES];
};

ALWAYS_INLINE unsigned slot_page(uint32_t number)
{
    return 31 ^ (unsigned)__builtin_clz(number);
}

ALWAYS_INLINE struct slot *table_slot(const struct block_table *table, uint32_t number)
{
    return (struct slot *)(table->slots[slot_page(number)] + number * sizeof(struct slot));
}

/* Neighbours in memory get neighbouring buckets, so the cache follows the program's own locality.
 * The table must have buckets. */
ALWAYS_INLINE uint32_t *table_bucket(const struct block_table *table, uint64_t address)
{
    uint64_t far = (address >> table->shift ^ address << 60) * 0x9e3779b97f4a7c15u;

    return &table->buckets[((address >> 4) + (far >> 32)) & table->mask];
}

/* What leads to the block with this address; or, if it holds 0, would. */
ALWAYS_INLINE uint32_t *table_link(const struct block_table *table, uint64_t address)
{
    uint32_t *link = table_bucket(table, address);

    for (struct slot *slot; *link && (slot = table_slot(table, *link))->address != address;)
        link = &slot->next;
    return link;
}

/* Null if there is no such block. */
ALWAYS_INLINE uint32_t *table_find(const struct block_table *table, uint64_t address)
{
    uint32_t *link = table->count ? table_link(table, address) : NULL;

    return link && *link ? link : NULL;
}

ALWAYS_INLINE void table_unlink(struct block_table *table, uint32_t *link)
{
    uint32_t number = *link;
    struct slot *slot = table_slot(table, number);

    *link = slot->next;
    slot->address = 0;
    slot->next = table->spare;
    table->spare = number;
    table->count--;
}

ALWAYS_INLINE struct slot_detail *table_detail(const struct block_table *table, uint32_t number)
{
    return &table->details[slot_page(number)][number - (1u << slot_page(number))];
}

bool table_add_page(struct block_table *table, struct pool *pool);
void table_rehash(struct block_table *table, struct pool *pool);
bool table_add_slots(struct block_table *table, struct pool *pool);

/* Makes room for a block, which changes the links. False when out of memory. */
ALWAYS_INLINE bool table_reserve(struct block_table *table, struct pool *pool)
{
    return likely(table->spare) || table_add_slots(table, pool);
}

/* Takes a link that holds 0, from after table_reserve. The caller fills in all but `next`. */
ALWAYS_INLINE struct slot *table_insert(struct block_table *table, uint32_t *link)
{
    struct slot *slot = table_slot(table, *link = table->spare);

    table->spare = slot->next;
    slot->next = 0;
    table->count++;
    return slot;
}

/* No block may have its address. False when out of memory. */
bool table_add_block(struct block_table *table, struct pool *pool, const struct carry_block *block);

/* Sets all but `heap`. */
void table_get_block(const struct block_table *table, uint32_t number, struct carry_block *block);

void table_clear(struct block_table *table, struct pool *pool);

/* Counts calls that a hashed table has had, and makes it a log once that is likely to pay. It may
 * then spend up to twice the carry's limit of address space on a bitmap. */
void table_consider_log(struct block_table *table, struct pool *pool, size_t calls);

/* These two do nothing to a hashed table. The first leaves only live blocks in the slots. */
void table_settle(struct block_table *table);
void table_end_log(struct block_table *table, struct pool *pool);

/* Takes the briefs of the first one's heap until it cannot, and says how many. With `minds_ties`,
 * it stops at a call that does not alternate and that the next may share its time with. */
size_t log_take_briefs(struct block_table *table, struct pool *pool,
                       const struct carry_brief *briefs, size_t count, bool minds_ties);

/* Whether there was such a block. */
bool log_remove(struct block_table *table, uint64_t address);

/* The first makes `fresh` a slot for this address, and gives false if the log cannot have it. The
 * second takes that slot, once it is filled in. */
bool log_reserve(struct block_table *table, struct pool *pool, uint64_t address);
void log_insert(struct block_table *table);

/* Declares `number`, and gives it that of each slot in use. A log must be settled. */
#define TABLE_FOR_EACH(number, table)                                     \
    for (uint32_t number = FIRST_SLOT; number < (table)->fresh; number++) \
        if (table_slot(table, number)->address)

#endif
