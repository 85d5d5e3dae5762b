/* A word for each address, shared by all threads without a lock. Nothing is ever removed, so it
 * suits addresses that are used again. Safe in signal handlers. */
#ifndef PRELOAD_RUNTIME_ADDRESS_MAP_H
#define PRELOAD_RUNTIME_ADDRESS_MAP_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* A zeroed one is empty. */
struct address_map {
    struct address_slot *_Atomic tables[9];
};

/* 0 if none was set, or there was no memory to set it. */
uintptr_t address_map_get(struct address_map *map, uintptr_t address);
void address_map_set(struct address_map *map, uintptr_t address, uintptr_t value);
void address_map_clear(struct address_map *map);

#pragma GCC visibility pop

#endif
