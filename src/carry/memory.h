/* Small objects and a hash table, from the memory that a carry's options give. */
#ifndef CARRY_MEMORY_H
#define CARRY_MEMORY_H

#include "carry/carry.h"

#define POOL_CLASSES 7

/* Set `options` in a zeroed one. */
struct pool {
    const struct carry_options *options;
    size_t used; /* bytes that are handed out */
    void *spare[POOL_CLASSES];
    struct pool_slab *slabs;
    uint8_t *fresh, *fresh_end;
};

/* Null when out of memory. Only the second zeroes it. */
void *pool_take(struct pool *pool, size_t size);
void *pool_take_zeroed(struct pool *pool, size_t size);

/* `size` is what was asked for, and `memory` may be null. */
void pool_give(struct pool *pool, void *memory, size_t size);

/* Frees all at once, and leaves it empty. */
void pool_clear(struct pool *pool);

/* As base/table.h, which calls malloc: 64-bit keys to pointers that are not null. A zeroed one is
 * empty. */
struct map {
    struct map_slot {
        uint64_t key;
        void *value; /* null in an empty slot */
    } * slots;
    size_t capacity, count;
};

void *map_get(const struct map *map, uint64_t key);
bool map_put(struct map *map, struct pool *pool, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);
void map_free(struct map *map, struct pool *pool);

/* Declares `item`, and gives it each value. The map must not change meanwhile. */
#define MAP_FOR_EACH(type, item, map)                                    \
    for (size_t item##_at = 0; item##_at < (map)->capacity; item##_at++) \
        for (type *item = (map)->slots[item##_at].value; item; item = NULL)

#endif
