/* What the files of hooks offer each other. */
#ifndef PRELOAD_RUNTIME_HOOKS_H
#define PRELOAD_RUNTIME_HOOKS_H

#include "preload/runtime/state.h"

#pragma GCC visibility push(hidden)

/* Takes the state as far as it can go. False while there is no next allocator. */
bool alloc_start(void);

ALWAYS_INLINE bool alloc_is_ready(void)
{
    return likely(alloc.state >= ALLOC_IDLE) || alloc_start();
}

/* From now on a hook may be called from within another, which the short paths do not test for. */
void alloc_expect_nested_calls(void);

/* Finds the next operators new and delete. */
void operators_resolve(void);

/* Leaves their work to the C++ runtime's operators, since its malloc may not be our next one. */
void operators_pass_all_on(void);

/* Whether a module other than the C++ runtime defines any of them. */
struct dynamic;
bool operators_are_replaced_by(const struct dynamic *module);

static inline size_t alloc_product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

/* A process that leaves without its exit handlers, as a shell does, has still come to its own end.
 */
void alloc_note_exit(const struct caller *caller);

/* An untraced child handles the toggle signal too, since it may be sent to the whole group. */
void toggle_start(void);
bool toggle_starts_paused(void);

/* Each of these comes after the real call, or for a free before it, and leaves errno alone. */
void note_allocation(void *block, size_t size, const struct caller *caller);
void note_free(void *block, const struct caller *caller);

/* For a block that the next allocator does not know. */
void note_foreign_allocation(void *block, size_t size, const struct caller *caller);

/* Calls `move`, which reallocates, and gives its result. Only for calls of the program's. */
void *note_reallocation(void *(*move)(const void *), const void *context, void *old, size_t size,
                        bool is_foreign, const struct caller *caller);

/* Opens the file that gives the resident memory. Call in a guard. */
void resident_open(void);

/* Records the resident memory, if that has not been done lately. */
void note_resident(bool at_once);

/* Takes a first look at a module that is being loaded. Call in a guard. */
struct dl_phdr_info;
void private_api_check(const struct dl_phdr_info *module, const char *path);

/* Tells the shells of system and popen that they are children, if those are left out. It allocates,
 * so no hook may call it. */
void children_mark_first_process(void);

#pragma GCC visibility pop

#endif
