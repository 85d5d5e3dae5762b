/* The symbols of a loaded module's functions, by address. Use it in a guard. */
#ifndef PRELOAD_FUNCTIONS_SYMBOL_TABLE_H
#define PRELOAD_FUNCTIONS_SYMBOL_TABLE_H

#include "preload/runtime/module_map.h"

#pragma GCC visibility push(hidden)

/* A zeroed one is not loaded yet. */
struct symbol_table {
    struct range symbols, names, slots; /* the last is a hash table of symbol numbers */
    bool is_loaded, is_stripped;
};

/* Takes the full table from the module's file or its debug file, or else the exported symbols. */
void symbol_table_load(struct symbol_table *table, const struct module *module);
void symbol_table_free(struct symbol_table *table);

/* Steps through the names of the function at an address in the file, from a `*position` of 0. Null
 * after the last. */
const char *symbol_table_next(const struct symbol_table *table, uintptr_t offset, size_t *position);

#pragma GCC visibility pop

#endif
