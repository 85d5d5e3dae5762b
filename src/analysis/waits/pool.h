/* Objects of one size that come and go by the million, and are freed together. */
#ifndef ANALYSIS_WAITS_POOL_H
#define ANALYSIS_WAITS_POOL_H

#include "base/bytes.h"
#include "base/vec.h"

#define POOL_BLOCK_ITEMS 256

/* A zeroed one is empty. It uses only the first word of a spare object; the rest starts as zeros.
 */
struct pool {
    void *spare;
    size_t count; /* in use */
    VEC(void *) blocks;
};

static inline void pool_put(struct pool *pool, void *item)
{
    memcpy(item, &pool->spare, sizeof pool->spare);
    pool->spare = item;
    pool->count--;
}

bool pool_grow(struct pool *pool, size_t size);

/* Null when out of memory. */
static inline void *pool_get(struct pool *pool, size_t size)
{
    if (unlikely(!pool->spare) && !pool_grow(pool, size))
        return NULL;
    void *item = pool->spare;
    memcpy(&pool->spare, item, sizeof pool->spare);
    if (pool->spare) /* in a large job it has long left the cache */
        for (size_t at = 0; at < size; at += 64)
            __builtin_prefetch((char *)pool->spare + at, 1);
    pool->count++;
    return item;
}

void pool_free(struct pool *pool);

#endif
