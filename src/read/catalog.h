/* Where each stream's chunks are. Past a fixed size it moves to a temporary file, so that a
 * reader's memory does not follow the length of the trace. */
#ifndef READ_CATALOG_H
#define READ_CATALOG_H

#include <stdint.h>

#include "base/vec.h"

/* An offset with this bit is the number of a chunk recovered from a side file. */
#define CATALOG_RECOVERED ((uint64_t)1 << 63)

struct catalog_entry {
    uint64_t next; /* the stream's following entry, or 0 */
    uint64_t offset;
    uint32_t size, count;
    int64_t earliest, latest;
};

/* A zeroed one is empty. */
struct catalog {
    VEC(struct catalog_entry) recent;
    uint64_t spilled;
    bool has_file;
    int fd;
};

/* Adds an entry after `previous`, which may be 0. Returns its number, or 0 on failure. */
uint64_t catalog_add(struct catalog *catalog, uint64_t previous, const struct catalog_entry *entry);
bool catalog_get(const struct catalog *catalog, uint64_t number, struct catalog_entry *entry);
void catalog_free(struct catalog *catalog);

#endif
