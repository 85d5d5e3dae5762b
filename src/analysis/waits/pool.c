/* Gets a pool's memory in blocks. */
#include "config.h"

#include "analysis/waits/pool.h"

bool pool_grow(struct pool *pool, size_t size)
{
    char *block = calloc(POOL_BLOCK_ITEMS, size);

    if (!block || !vec_push(&pool->blocks, block)) {
        free(block);
        return false;
    }
    pool->count += POOL_BLOCK_ITEMS;
    for (size_t i = POOL_BLOCK_ITEMS; i-- > 0;)
        pool_put(pool, block + i * size);
    return true;
}

void pool_tidy(struct pool *pool, size_t size)
{
    /* Few would be in the cache anyway, and many that stay are not worth going through. */
    if (pool->blocks.count * size < 256 || pool->count > pool->blocks.count * POOL_BLOCK_ITEMS / 2)
        return;
    pool->spare = NULL;
    for (size_t block = pool->blocks.count; block-- > 0;)
        for (size_t i = POOL_BLOCK_ITEMS; i-- > 0;) {
            char *item = (char *)pool->blocks.items[block] + i * size;
            uintptr_t link;

            memcpy(&link, item, sizeof link);
            if (link & 1) {
                pool->count++;
                pool_put(pool, item);
            }
        }
}

void pool_free(struct pool *pool)
{
    VEC_FOR_EACH (block, &pool->blocks)
        free(block);
    free(pool->blocks.items);
}
