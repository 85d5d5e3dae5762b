/* The recorder's memory comes in whole mappings, so small objects are cut from slabs. */
#include "carry/memory.h"

#define SMALLEST_OBJECT ((size_t)32)
#define LARGEST_OBJECT (SMALLEST_OBJECT << (POOL_CLASSES - 1))
#define FIRST_SLAB ((size_t)16 << 10)
#define LARGEST_SLAB ((size_t)256 << 10)
#define SLAB_HEAD ((size_t)64)

/* A large object has one to itself. */
struct pool_slab {
    struct pool_slab *previous, *next;
    size_t size;
};

static unsigned class_of(size_t size)
{
    return 64 - (unsigned)__builtin_clzll((MAX(size, 1) - 1) | (SMALLEST_OBJECT - 1)) -
           (unsigned)__builtin_ctzll(SMALLEST_OBJECT);
}

static uint8_t *add_slab(struct pool *pool, size_t room)
{
    struct pool_slab *slab = room <= SIZE_MAX - SLAB_HEAD
                                 ? pool->options->allocate(pool->options->context, SLAB_HEAD + room)
                                 : NULL;

    if (!slab)
        return NULL;
    *slab = (struct pool_slab){NULL, pool->slabs, SLAB_HEAD + room};
    if (slab->next)
        slab->next->previous = slab;
    pool->slabs = slab;
    return (uint8_t *)slab + SLAB_HEAD;
}

static void remove_slab(struct pool *pool, struct pool_slab *slab)
{
    *(slab->previous ? &slab->previous->next : &pool->slabs) = slab->next;
    if (slab->next)
        slab->next->previous = slab->previous;
    pool->options->release(pool->options->context, slab, slab->size);
}

static void *cut(struct pool *pool, size_t size)
{
    if (size > (uintptr_t)pool->fresh_end - (uintptr_t)pool->fresh) {
        size_t room = MIN(round_up(pool->used + 1, FIRST_SLAB), LARGEST_SLAB) - SLAB_HEAD;
        uint8_t *fresh = add_slab(pool, room);

        if (!fresh)
            return NULL;
        pool->fresh = fresh;
        pool->fresh_end = fresh + room;
    }
    pool->fresh += size;
    return pool->fresh - size;
}

void *pool_take(struct pool *pool, size_t size)
{
    void *memory;

    if (unlikely(size > LARGEST_OBJECT)) {
        memory = add_slab(pool, size);
    } else {
        unsigned size_class = class_of(size);

        size = SMALLEST_OBJECT << size_class;
        if ((memory = pool->spare[size_class]))
            pool->spare[size_class] = *(void **)memory;
        else
            memory = cut(pool, size);
    }
    pool->used += memory ? size : 0;
    return memory;
}

void *pool_take_zeroed(struct pool *pool, size_t size)
{
    void *memory = pool_take(pool, size);

    return memory && size <= LARGEST_OBJECT ? memset(memory, 0, size) : memory;
}

void pool_give(struct pool *pool, void *memory, size_t size)
{
    if (!memory)
        return;
    if (unlikely(size > LARGEST_OBJECT)) {
        pool->used -= size;
        remove_slab(pool, (void *)((uint8_t *)memory - SLAB_HEAD));
        return;
    }
    unsigned size_class = class_of(size);
    pool->used -= SMALLEST_OBJECT << size_class;
    *(void **)memory = pool->spare[size_class];
    pool->spare[size_class] = memory;
}

void pool_clear(struct pool *pool)
{
    while (pool->slabs)
        remove_slab(pool, pool->slabs);
    *pool = (struct pool){.options = pool->options};
}

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15u >> 32);

    while (map->slots[at & mask].value && map->slots[at & mask].key != key)
        at++;
    return &map->slots[at & mask];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->value : NULL;
}

static bool grow(struct map *map, struct pool *pool)
{
    struct map larger = {.capacity = MAX(2 * map->capacity, 8), .count = map->count};

    if (!(larger.slots = pool_take_zeroed(pool, larger.capacity * sizeof *larger.slots)))
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *find_slot(&larger, map->slots[i].key) = map->slots[i];
    map_free(map, pool);
    *map = larger;
    return true;
}

bool map_put(struct map *map, struct pool *pool, uint64_t key, void *value)
{
    if (map->count >= map->capacity / 2 && !map_get(map, key) && !grow(map, pool))
        return false;
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
    return true;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_slot *hole = map->count ? find_slot(map, key) : NULL;
    void *value = hole ? hole->value : NULL;

    if (!value)
        return NULL;
    hole->value = NULL;
    map->count--;
    /* Those that follow may have been pushed past it. */
    for (size_t mask = map->capacity - 1, at = (size_t)(hole - map->slots + 1) & mask;
         map->slots[at].value; at = (at + 1) & mask) {
        struct map_slot moved = map->slots[at];

        map->slots[at].value = NULL;
        *find_slot(map, moved.key) = moved;
    }
    return value;
}

void map_free(struct map *map, struct pool *pool)
{
    pool_give(pool, map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}
