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

void pool_free(struct pool *pool)
{
    VEC_FOR_EACH (block, &pool->blocks)
        free(block);
    free(pool->blocks.items);
}
