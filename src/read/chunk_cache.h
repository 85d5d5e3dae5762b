/* Keeps the chunks recovered from side files: the first in memory, and the rest in a temporary
 * file, so that a killed job of any size can be read. */
#ifndef READ_CHUNK_CACHE_H
#define READ_CHUNK_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct chunk_cache {
    size_t in_memory;
    uint64_t in_file;
    bool has_file;
    int fd;
};

struct cached_chunk {
    uint8_t *bytes; /* for the holder to free; null if they are in the file */
    uint64_t offset;
    size_t size;
};

/* Takes over a block from malloc. It stays in memory if `budget` allows, or if writing fails. */
struct cached_chunk chunk_cache_put(struct chunk_cache *chunk_cache, uint8_t *bytes, size_t size,
                                    size_t budget);
bool chunk_cache_get(const struct chunk_cache *chunk_cache, const struct cached_chunk *item,
                     uint8_t *to);
void chunk_cache_free(struct chunk_cache *chunk_cache);

#endif
