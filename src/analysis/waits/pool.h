/* Objects of one size that come and go by the million, and are freed together. */
#ifndef ANALYSIS_WAITS_POOL_H
#define ANALYSIS_WAITS_POOL_H

#include "base/bytes.h"
#include "base/vec.h"

#define POOL_BLOCK_ITEMS 256

/* A zeroed one is empty. It uses only the first word of a spare object; the rest starts as zeros.
 */
struct pool {
    char *spare;  /* the first word of each has the next, plus 1 */
    size_t count; /* in use */
    VEC(void *) blocks;
};

static inline void pool_put(struct pool *pool, void *item)
{
    uintptr_t link = (uintptr_t)pool->spare + 1;

    memcpy(item, &link, sizeof link);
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
    uintptr_t link;
    memcpy(&link, item, sizeof link);
    memset(item, 0, sizeof link);
    pool->spare = (char *)(link - 1);
    /* In a tidy pool, that one comes soon. A prefetch past the end of a block does no harm. */
    __builtin_prefetch((void *)((uintptr_t)item + 8 * size), 1);
    pool->count++;
    return item;
}

/* Has the spare objects used in the order of their addresses again, which the processor can fetch
 * ahead. The first word of every object must be a pointer. */
void pool_tidy(struct pool *pool, size_t size);

void pool_free(struct pool *pool);

#endif
