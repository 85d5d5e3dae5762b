/* What the files of hooks offer each other. */
#ifndef ALLOC_ALLOC_H
#define ALLOC_ALLOC_H

#include "preload/state.h"

#pragma GCC visibility push(hidden)

/* Takes the state as far as it can go. False while there is no next allocator. */
bool alloc_start(void);

ALWAYS_INLINE bool alloc_is_ready(void)
{
    return likely(alloc.state >= ALLOC_IDLE) || alloc_start();
}

/* Finds the next operators new and delete. Left until their first use, that would clear the text
 * that the program has, or is about to get, from dlerror. */
void operators_resolve(void);

void mapping_start(void);

/* Records the mappings that were made before the trace started. */
void mapping_catch_up(void);

/* Call in a guard, after the last alloc_find_next for a hooked function. */
void deep_bind_start(void);

/* An untraced child handles the toggle signal too, since it may be sent to the whole group. */
void toggle_start(void);
bool toggle_starts_paused(void);

/* Each of these comes after the real call, or for a free before it, and leaves errno alone. */
void note_allocation(void *block, size_t size, const struct caller *caller);
void note_free(void *block, const struct caller *caller);

/* Opens the file that gives the resident memory. Call in a guard. */
void resident_open(void);

/* Records the resident memory, if that has not been done lately. */
void note_resident(bool at_once);

/* Warns if a module has calls to an allocator that bypass the hooks, or operators that they
 * bypass. Call in a guard. */
struct dl_phdr_info;
void private_api_check(const struct dl_phdr_info *module, const char *path);

/* Keeps the variables that children need, in case the program drops them. */
void children_remember_environment(void);

/* Tells the shells of system and popen that they are children, if those are left out. It allocates,
 * so no hook may call it. */
void children_mark_first_process(void);

#pragma GCC visibility pop

#endif
