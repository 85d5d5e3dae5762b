/* Moves blocks to a temporary file, and reads them back. */
#include "config.h"

#include "read/chunk_cache.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "read/source.h"

struct cached_chunk chunk_cache_put(struct chunk_cache *chunk_cache, uint8_t *bytes, size_t size,
                                    size_t budget)
{
    struct cached_chunk item = {bytes, chunk_cache->in_file, size};

    if (chunk_cache->in_memory + size > budget &&
        source_spill(&chunk_cache->has_file, &chunk_cache->fd, chunk_cache->in_file, bytes, size)) {
        chunk_cache->in_file += size;
        free(bytes);
        item.bytes = NULL;
    } else {
        chunk_cache->in_memory += size;
    }
    return item;
}

bool chunk_cache_get(const struct chunk_cache *chunk_cache, const struct cached_chunk *item,
                     uint8_t *to)
{
    if (!item->bytes)
        return pread(chunk_cache->fd, to, item->size, (off_t)item->offset) == (ssize_t)item->size;
    memcpy(to, item->bytes, item->size);
    return true;
}

void chunk_cache_free(struct chunk_cache *chunk_cache)
{
    if (chunk_cache->has_file)
        close(chunk_cache->fd);
}
