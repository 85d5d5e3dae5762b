/* Which pages are the recorder's own. The kernel joins its mappings with the program's, so only
 * a record of them can tell. All of this is safe in any thread and in signal handlers, and leaves
 * errno alone. What there is no memory to record passes for the program's. */
#ifndef RECORD_OWN_MEMORY_H
#define RECORD_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Add a range after mapping it, and remove any part before unmapping that. */
void own_memory_add(const void *start, size_t size);
void own_memory_remove(const void *start, size_t size);

/* For a range that a forked child does not get. The child calls the second. */
void own_memory_drop_on_fork(const void *start, size_t size);
void own_memory_after_fork(void);

/* Finds the first range that ends after `address`, and gives its part from there on. It may go on
 * in the next one. False if there is none. */
bool own_memory_find(uintptr_t address, uintptr_t *start, uintptr_t *end);

/* In sys_memory.c: as sys_map_anonymous, but not recorded here. */
void *sys_map_unlisted(size_t size);

#endif
