/* A table of blocks as a log. An allocation takes the next slot, and sets its address's bit in a
 * bitmap; a free only clears that bit. A slot is live if its bit is set and no later slot has its
 * address, which one pass from the end finds out once half are dead.
 *
 * So slots are touched in order, and the bitmap is small enough for the cache. A hashed table of a
 * million blocks misses the cache once or twice in each call. */
#include "carry/block_table.h"

#define GRAIN_BITS 3
#define LEAF_BITS 26 /* of the addresses that one has bits for: an arena of glibc's */
#define LEAF_BYTES ((size_t)1 << (LEAF_BITS - GRAIN_BITS - 3))
#define RECENT_LEAVES 64
#define LEAST_DEAD 2048
#define LEAST_CALLS 1024
#define AHEAD_BYTES ((size_t)4096)

/* Slots are judged in groups, whose first has a bit for each in its `next`. */
#define GROUP FIRST_SLOT

struct block_log {
    struct recent_leaf {
        uint64_t key;
        uint8_t *bits;
    } recent[RECENT_LEAVES];
    struct map leaves;
    size_t most_leaves;
};

/* An address that is not aligned has a key that no leaf has. */
ALWAYS_INLINE uint64_t key_of(uint64_t address)
{
    return address >> LEAF_BITS | address << (64 - GRAIN_BITS);
}

/* Adds one only with a pool. */
static __attribute__((noinline)) bool load_leaf(struct block_log *log, struct pool *pool,
                                                uint64_t address)
{
    uint64_t key = key_of(address);
    uint8_t *bits = map_get(&log->leaves, key);

    if (!bits && (!pool || address % (1 << GRAIN_BITS) || log->leaves.count >= log->most_leaves ||
                  !(bits = pool_take_zeroed(pool, LEAF_BYTES))))
        return false;
    if (pool && !map_put(&log->leaves, pool, key, bits)) {
        pool_give(pool, bits, LEAF_BYTES);
        return false;
    }
    log->recent[key % RECENT_LEAVES] = (struct recent_leaf){key, bits};
    return true;
}

/* Null if the address has none. */
ALWAYS_INLINE uint8_t *byte_of(struct block_log *log, struct pool *pool, uint64_t address)
{
    const struct recent_leaf *leaf = &log->recent[(address >> LEAF_BITS) % RECENT_LEAVES];

    if (unlikely(leaf->key != key_of(address)) && !load_leaf(log, pool, address))
        return NULL;
    return leaf->bits + (address >> (GRAIN_BITS + 3)) % LEAF_BYTES;
}

/* For an address that is in a slot. */
ALWAYS_INLINE uint8_t *known_byte_of(struct block_log *log, uint64_t address)
{
    uint8_t *byte = byte_of(log, NULL, address);

    if (!byte)
        __builtin_unreachable();
    return byte;
}

ALWAYS_INLINE unsigned bit_of(uint64_t address)
{
    return (unsigned)(address >> GRAIN_BITS) % 8;
}

/* Gives what the bit was. */
ALWAYS_INLINE unsigned set_bit(uint8_t *byte, unsigned bit, unsigned value)
{
    unsigned before = *byte;

    *byte = (uint8_t)((before & ~(1u << bit)) | value << bit);
    return before >> bit & 1;
}

ALWAYS_INLINE void move_slot(struct block_table *table, uint32_t to, uint32_t from,
                             const struct slot *slot)
{
    if (unlikely(slot->size & SLOT_DETAILED))
        *table_detail(table, to) = *table_detail(table, from);
    *table_slot(table, to) = *slot;
}

/* Clears the bits as it goes, so an address's earlier slots find theirs clear. */
static void find_live_slots(struct block_table *table)
{
    struct block_log *log = table->log;

    for (uint32_t first = (table->fresh - 1) / GROUP * GROUP; first; first -= GROUP) {
        struct slot *slots = table_slot(table, first);
        uint32_t count = MIN(table->fresh - first, GROUP), live = 0;
        uint8_t *bytes[GROUP];

        for (uint32_t i = 0; i < count; i++) {
            __builtin_prefetch((const void *)((uintptr_t)&slots[i] - AHEAD_BYTES));
            bytes[i] = known_byte_of(log, slots[i].address);
        }
        for (uint32_t i = count; i--;)
            live = live << 1 | set_bit(bytes[i], bit_of(slots[i].address), 0);
        slots->next = live;
    }
}

void table_settle(struct block_table *table)
{
    uint32_t kept = FIRST_SLOT;

    if (!table->log || table->fresh - FIRST_SLOT == table->count)
        return;
    find_live_slots(table);
    for (uint32_t first = FIRST_SLOT; first < table->fresh; first += GROUP) {
        const struct slot *slots = table_slot(table, first);

        __builtin_prefetch((const void *)((uintptr_t)slots + 2 * AHEAD_BYTES));
        for (uint32_t live = slots->next; live; live &= live - 1) {
            uint32_t i = (uint32_t)__builtin_ctz(live);
            const struct slot slot = slots[i];

            __builtin_prefetch((const void *)((uintptr_t)&slots[i] + AHEAD_BYTES));
            *known_byte_of(table->log, slot.address) |= (uint8_t)(1u << bit_of(slot.address));
            move_slot(table, kept++, first + i, &slot);
        }
    }
    table->fresh = kept;
}

static void free_log(struct block_log *log, struct pool *pool)
{
    MAP_FOR_EACH (uint8_t, bits, &log->leaves)
        pool_give(pool, bits, LEAF_BYTES);
    map_free(&log->leaves, pool);
    pool_give(pool, log, sizeof *log);
}

void table_end_log(struct block_table *table, struct pool *pool)
{
    if (!table->log)
        return;
    table_settle(table);
    free_log(table->log, pool);
    table->log = NULL;
    table_rehash(table, pool);
}

static void start_log(struct block_table *table, struct pool *pool)
{
    struct block_log *log = pool_take_zeroed(pool, sizeof *log);
    uint32_t kept = FIRST_SLOT;

    if (!log)
        return;
    log->most_leaves = pool->options->limit / LEAF_BYTES * 2;
    log->recent[0].key = 1; /* which belongs in another place */
    TABLE_FOR_EACH (number, table) {
        uint64_t address = table_slot(table, number)->address;
        uint8_t *byte = byte_of(log, pool, address);

        if (!byte) {
            free_log(log, pool);
            return;
        }
        set_bit(byte, bit_of(address), 1);
    }
    TABLE_FOR_EACH (number, table)
        move_slot(table, kept++, number, table_slot(table, number));
    table->fresh = kept;
    table->spare = 0;
    table->log = log;
}

/* Each change costs a pass over all slots, and whatever ended the last log may come again. */
void table_consider_log(struct block_table *table, struct pool *pool, size_t calls)
{
    if ((table->hashed_calls += calls) <
            MAX((uint64_t)LEAST_CALLS << table->log_tries, table->fresh / 2) ||
        !table->buckets)
        return;
    table->hashed_calls = 0;
    table->log_tries += table->log_tries < 16;
    start_log(table, pool);
}

/* Gives how many slots lie together from `fresh` on. */
static size_t make_room(struct block_table *table, struct pool *pool)
{
    if (table->fresh - FIRST_SLOT - table->count >= MAX(table->count, LEAST_DEAD))
        table_settle(table);
    if (table->fresh == table->fresh_end && !table_add_page(table, pool))
        return 0;
    return (2u << slot_page(table->fresh)) - table->fresh;
}

bool log_reserve(struct block_table *table, struct pool *pool, uint64_t address)
{
    return byte_of(table->log, pool, address) && make_room(table, pool);
}

void log_insert(struct block_table *table)
{
    uint64_t address = table_slot(table, table->fresh++)->address;

    set_bit(known_byte_of(table->log, address), bit_of(address), 1);
    table->count++;
}

bool log_remove(struct block_table *table, uint64_t address)
{
    uint8_t *byte = byte_of(table->log, NULL, address);
    bool was_live = byte && set_bit(byte, bit_of(address), 0);

    table->count -= was_live;
    return was_live;
}

/* No branch could predict which call comes next, so a free fills in the next slot too. */
ALWAYS_INLINE size_t take_briefs(struct block_table *table, struct pool *pool,
                                 const struct carry_brief *briefs, size_t count, size_t room,
                                 bool minds_ties)
{
    struct block_log *log = table->log;
    struct slot *first = table_slot(table, table->fresh), *slot = first;
    const struct carry_brief *brief = briefs, *last = briefs + count - 1;
    const uint32_t heap = briefs->heap;
    size_t went = 0;

    for (; brief < briefs + MIN(count, room) && brief->heap == heap; brief++) {
        const struct slot call = {brief->address, brief->time, brief->size, brief->stack,
                                  .thread = brief->thread};
        uint8_t *byte = byte_of(log, pool, call.address);
        unsigned is_allocation = call.size != CARRY_BRIEF_FREE, bit = bit_of(call.address);

        if (unlikely(!byte) || (minds_ties && unlikely(((*byte >> bit & 1) == is_allocation) &
                                                       (brief[brief < last].time == call.time))))
            break;
        went += set_bit(byte, bit, is_allocation);
        *slot = call;
        slot += is_allocation;
    }
    table->fresh += (uint32_t)(slot - first);
    table->count += (size_t)(slot - first) - went;
    return (size_t)(brief - briefs);
}

size_t log_take_briefs(struct block_table *table, struct pool *pool,
                       const struct carry_brief *briefs, size_t count, bool minds_ties)
{
    size_t room = make_room(table, pool);

    if (!room)
        return 0;
    room = MIN(room, LEAST_DEAD);
    return minds_ties ? take_briefs(table, pool, briefs, count, room, true)
                      : take_briefs(table, pool, briefs, count, room, false);
}
