/* Bytes that grow with the length of a trace: the newest in memory and the rest in a temporary
 * file, so that a reader's memory does not grow too. Once all are added, threads may share it. */
#ifndef READ_SPILL_H
#define READ_SPILL_H

#include <stdint.h>

#include "base/vec.h"

/* A zeroed one is empty. */
struct spill {
    VEC(uint8_t) recent;
    uint64_t in_file;
    bool has_file, has_failed;
    int fd;
};

/* Returns their position, or 0 when out of memory. About `limit` bytes stay in memory, or all if
 * the file cannot be written. */
uint64_t spill_add(struct spill *spill, const void *data, size_t size, size_t limit);

/* Both stay within what one call added. */
bool spill_read(const struct spill *spill, uint64_t position, void *to, size_t size);
bool spill_overwrite(struct spill *spill, uint64_t position, const void *data, size_t size);

void spill_free(struct spill *spill);

#endif
