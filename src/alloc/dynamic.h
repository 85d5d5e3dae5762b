/* The dynamic section of a loaded module. Safe anywhere, while the module stays loaded. */
#ifndef ALLOC_DYNAMIC_H
#define ALLOC_DYNAMIC_H

#include <link.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct dynamic {
    const ElfW(Dyn) * entries;       /* up to one with no tag; null if there is no such section */
    uintptr_t values[DT_JMPREL + 1]; /* by tag; 0 for those that it lacks */
    uintptr_t bias;
};

struct dynamic dynamic_read(const struct dl_phdr_info *module);

/* Where the table with this tag lies in memory, or null. */
const void *dynamic_address(const struct dynamic *dynamic, int tag);

#pragma GCC visibility pop

#endif
