/* The steps that find a module's large variables in its files. */
#ifndef ANALYSIS_SYMBOLS_STATIC_SYMBOLS_H
#define ANALYSIS_SYMBOLS_STATIC_SYMBOLS_H

#include "analysis/symbols/object.h"

struct static_symbol {
    uint64_t address, size; /* a thread-local one's address is in the module's block of those */
    bool is_thread_local, is_local;
    const char *symbol, *file; /* the file is null unless the symbol table gives it */
    char *name;                /* null until it is known; to be freed */
    bool needs_file;           /* since the name does not say whose it is */
};

typedef VEC(struct static_symbol) static_symbols_t;

/* Sets the object's `statics`. False when out of memory. */
bool static_symbols_list(struct object *object, struct trace_set *input);

/* Whether only the debug data can tell all of the name that the source has. */
bool static_name_is_partial(const char *symbol);

/* Names those that are partial, where the debug data has them. False when out of memory. */
bool static_names_from_dwarf(Dwarf *dwarf, static_symbols_t *symbols);

/* Names one by its symbol alone. False when out of memory. */
bool static_name_from_symbol(struct static_symbol *symbol, bool has_fortran);

/* "COMMON /grid/", to be freed; null when out of memory. */
char *static_name_of_common(const char *name, size_t size);

#endif
