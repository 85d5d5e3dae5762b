/* The dynamic section of a loaded module. Safe anywhere, while the module stays loaded. */
#ifndef PRELOAD_RUNTIME_DYNAMIC_H
#define PRELOAD_RUNTIME_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct dynamic {
    const ElfW(Dyn) * entries;       /* up to one with no tag; null if there is no such section */
    uintptr_t values[DT_JMPREL + 1]; /* by tag; 0 for those that it lacks */
    uintptr_t gnu_hash, versions, versions_defined, versions_needed, relative_count;
    uintptr_t bias;
};

struct dynamic dynamic_read(const struct dl_phdr_info *module);
struct dynamic dynamic_of(const struct link_map *map);

/* Where the table with this tag lies in memory, or null. */
const void *dynamic_address(const struct dynamic *dynamic, int tag);

/* Empty if it has none. */
const char *dynamic_soname(const struct dynamic *dynamic);

/* The module's definition of a name, or null. dlsym skips those that have a hidden version. */
const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, const char *name, bool even_hidden);

/* How many symbols its table has, up to the last that it defines. */
size_t dynamic_symbol_count(const struct dynamic *dynamic);

/* Its entry in the table of versions; null if there is no such table. */
const ElfW(Half) * dynamic_version_of(const struct dynamic *dynamic, const ElfW(Sym) * symbol);

/* A word that the loader fills with a symbol's address. */
struct import {
    uintptr_t *slot;
    const ElfW(Sym) * symbol;
    const char *name;
    enum { IMPORT_CALL, IMPORT_ADDRESS, IMPORT_VARIABLE } use; /* the first two are in the GOT */
    size_t next;
};

/* Steps through the module's imports, from one that is all zeros. False after the last. */
bool dynamic_next_import(const struct dynamic *dynamic, struct import *import);

/* Where `owner` has several versions of an imported function, the one that the importer gets, if
 * that is not the default; else null. */
const ElfW(Sym) * dynamic_find_version(const struct dynamic *owner, const struct dynamic *importer,
                                       const struct import *import);

/* False if the module does not refer to a definition of that name in another. */
bool dynamic_imports(const struct dynamic *dynamic, const char *name);

#pragma GCC visibility pop

#endif
