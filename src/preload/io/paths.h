/* Paths are written to the trace once, and events give their ids. Free of locks. */
#ifndef PRELOAD_IO_PATHS_H
#define PRELOAD_IO_PATHS_H

#include "preload/io/kernel.h"

#pragma GCC visibility push(hidden)

/* The paths that were written last, by their hashes. One that drops out is written again, so memory
 * does not grow. A zeroed one is empty. */
struct path_cache {
    struct path_slot {
        _Alignas(8) uint64_t id, check; /* the hash ^ the id, so that a torn slot matches nothing */
    } slots[4096];
};

/* Both give 0 if the path is not known, or cannot be written. */
uint32_t path_of_descriptor(struct path_cache *cache, int fd, bool is_removed);
uint32_t path_of_name(struct path_cache *cache, int folder_fd, const char *name);

/* Any thread may call it. */
void path_cache_clear(struct path_cache *cache);

#pragma GCC visibility pop

#endif
