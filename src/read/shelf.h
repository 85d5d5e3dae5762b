/* Keeps the chunks recovered from side files: the first in memory, and the rest in a temporary
 * file, so that a killed job of any size can be read. */
#ifndef READ_SHELF_H
#define READ_SHELF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct shelf {
    size_t in_memory;
    uint64_t in_file;
    bool has_file;
    int fd;
};

struct shelved {
    uint8_t *bytes; /* for the holder to free; null if they are in the file */
    uint64_t offset;
    size_t size;
};

/* Takes over a block from malloc. It stays in memory if `budget` allows, or if writing fails. */
struct shelved shelf_put(struct shelf *shelf, uint8_t *bytes, size_t size, size_t budget);
bool shelf_get(const struct shelf *shelf, const struct shelved *item, uint8_t *to);
void shelf_free(struct shelf *shelf);

#endif
