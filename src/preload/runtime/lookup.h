/* Finds definitions as the loader would. Unlike dlsym this never allocates, takes no lock and
 * leaves dlerror alone, so an allocator that is starting may be on the stack. */
#ifndef PRELOAD_RUNTIME_LOOKUP_H
#define PRELOAD_RUNTIME_LOOKUP_H

#include "preload/runtime/dynamic.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* These look only at the modules that came with the program, which are never
 * unloaded. They are safe anywhere, and give null for no definition. */
void *lookup_first(const char *name);
void *lookup_next(const char *name); /* the one after ours */
void *lookup_own(const char *name);
const struct link_map *lookup_module_before_us(const char *name);
bool lookup_is_before_us(const struct dynamic *module);
bool lookup_is_defined_between(const struct dynamic *module, const char *name); /* it and us */
size_t lookup_initial_count(void);

/* Whether dlopen has brought us. Then we count as coming before all of those. */
bool lookup_is_late(void);

/* What a module finds among the libraries that were loaded for the same dlopen. Hold the loader's
 * lock, as a callback of dl_iterate_phdr does. */
void *lookup_local(const struct dynamic *module, const char *name);

/* Whether it looks there first, as under RTLD_DEEPBIND. Hold the same lock. */
bool lookup_prefers_local(const struct dynamic *module);

/* dlsym, for the libraries loaded with RTLD_GLOBAL too. Call it in a guard. */
void *lookup_global(void *handle, const char *name);

/* The next definition, found at the first use. */
#define NEXT(type, name)                                                   \
    __extension__({                                                        \
        static void *_Atomic kept_;                                        \
        void *found_ = atomic_load_explicit(&kept_, memory_order_relaxed); \
        if (unlikely(!found_))                                             \
            kept_ = found_ = lookup_next(name);                            \
        (type) found_;                                                     \
    })
#define NEXT_OF(function) NEXT(__typeof__(function) *, #function)

/* The module that has an address; its size is 0 if there is none. This takes the loader's lock. */
struct located {
    struct range range;
    struct dynamic dynamic;
    const char *path; /* the program's too has one */
    size_t index;     /* in the loader's list */
};
struct located lookup_address(uintptr_t address);
struct located lookup_describe(const struct dl_phdr_info *info, size_t index);

static inline struct range lookup_range_of(uintptr_t address)
{
    return lookup_address(address).range;
}

/* The same up to the end of its code, after which there may be a gap with other modules. */
struct range lookup_code_of(uintptr_t address);

/* Whether an address is in liblitl-alloc's code. */
bool lookup_is_ours(uintptr_t address);

#pragma GCC visibility pop

#endif
