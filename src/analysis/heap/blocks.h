/* The live blocks of one heap, by address, in 44 to 48 bytes each. A zeroed set is empty. */
#ifndef ANALYSIS_HEAP_BLOCKS_H
#define ANALYSIS_HEAP_BLOCKS_H

#include "base/bytes.h"
#include "base/vec.h"

#define BLOCK_THREAD_MASK ((1u << 20) - 1)
#define BLOCK_GROWTHS_MAX 4095u

struct block {
    uint64_t address; /* 0 in a slot that is not in use */
    uint64_t size;
    int64_t time;
    uint32_t stack_total;
    uint32_t slack; /* usable bytes past its size */
    uint32_t next;  /* in its bucket or the free list: a slot's number plus 1 */
    uint32_t thread : 20, growths : 12;
};

/* The slot removed last is the next to be used, so a reallocated block keeps its slot. */
struct blocks {
    VEC(struct block) slots;
    uint32_t *buckets;
    uint32_t mask, shift, spare;
    size_t count;
    size_t roomy; /* up to this many buckets, it spends more memory to keep them nearly empty */
};

static inline uint64_t end_of(uint64_t start, uint64_t size)
{
    return start + MIN(size, UINT64_MAX - start);
}

static inline uint64_t block_end(const struct block *block)
{
    return end_of(end_of(block->address, block->size), block->slack);
}

/* Neighbours in memory get neighbouring buckets, so the cache follows the program's own locality.
 */
ALWAYS_INLINE uint32_t *blocks_bucket(const struct blocks *blocks, uint64_t address)
{
    uint64_t far = (address >> blocks->shift ^ address << 60) * 0x9e3779b97f4a7c15u;

    return &blocks->buckets[((address >> 4) + (far >> 32 ^ far >> 52)) & blocks->mask];
}

/* What leads to the block with this address; or, if it holds 0, would. The set must have had one.
 * The first starts at the address's bucket. */
ALWAYS_INLINE uint32_t *blocks_follow(const struct blocks *blocks, uint32_t *link, uint64_t address)
{
    while (*link && blocks->slots.items[*link - 1].address != address)
        link = &blocks->slots.items[*link - 1].next;
    return link;
}

ALWAYS_INLINE uint32_t *blocks_link(const struct blocks *blocks, uint64_t address)
{
    return blocks_follow(blocks, blocks_bucket(blocks, address), address);
}

ALWAYS_INLINE struct block *blocks_at(const struct blocks *blocks, const uint32_t *link)
{
    return &blocks->slots.items[*link - 1];
}

ALWAYS_INLINE struct block *blocks_find(const struct blocks *blocks, uint64_t address)
{
    const uint32_t *link = blocks->count ? blocks_link(blocks, address) : NULL;

    return link && *link ? blocks_at(blocks, link) : NULL;
}

/* The link stays good for adding a block of that address. */
ALWAYS_INLINE void blocks_remove(struct blocks *blocks, uint32_t *link)
{
    struct block *block = blocks_at(blocks, link);
    uint32_t number = *link;

    *link = block->next;
    block->address = 0;
    block->next = blocks->spare;
    blocks->spare = number;
    blocks->count--;
}

/* What to reserve for a full array that is to hold `count` items. Moving a mapping interrupts every
 * thread, so a process that has the room takes addresses well ahead. */
static inline size_t blocks_capacity_for(const struct blocks *blocks, size_t count,
                                         size_t item_size)
{
    size_t bytes = count * item_size;

    return blocks->roomy >= 1 << 20 && bytes >= 512 << 10 && bytes < 16 << 20 ? 8 * count : count;
}

bool blocks_add_slots(struct blocks *blocks);

/* Makes room for a block, which may move the others. False when out of memory. */
ALWAYS_INLINE bool blocks_reserve(struct blocks *blocks)
{
    return likely(blocks->spare) || blocks_add_slots(blocks);
}

/* Takes a link from after blocks_reserve, once no block has that address. The caller fills in all
 * but `address` and `next`. */
ALWAYS_INLINE struct block *blocks_add(struct blocks *blocks, uint32_t *link, uint64_t address)
{
    uint32_t number = blocks->spare;
    struct block *slot = &blocks->slots.items[number - 1];

    blocks->spare = slot->next;
    slot->address = address;
    slot->next = *link;
    *link = number;
    blocks->count++;
    return slot;
}

/* Completes a set that has only a copy of another's slots. False when out of memory. */
bool blocks_adopt_slots(struct blocks *blocks, const struct blocks *original);

/* Leaves exactly the live blocks in `slots`, by address. After that, nothing can be found, added or
 * removed. */
void blocks_sort(struct blocks *blocks);

void blocks_free(struct blocks *blocks);

#endif
