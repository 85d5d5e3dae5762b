/* One module's files on this machine, opened with libelf and libdw. */
#ifndef SYMBOLS_OBJECT_H
#define SYMBOLS_OBJECT_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "symbols/symbols.h"

struct symbol {
    uint64_t address, size;
    const char *name;
    unsigned rank; /* among names for one address, the lowest is shown */
};

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct object {
    Elf *main, *debug, *shared; /* any may be null; dwz moves common DWARF to the last */
    Dwarf *dwarf, *shared_dwarf;
    VEC(struct symbol) functions, variables; /* all sorted by address */
    VEC(struct unit_range) units;
    struct table places, variable_names; /* by offset */
    bool has_variables;                  /* they are indexed when the first is asked for */
};

/* Finds and indexes a module's files. Null when out of memory. */
struct object *object_open(struct symbols *symbols, const struct process *process,
                           const struct module *module);
void object_free(void *object);

/* In the table of objects. */
uint64_t object_key(const struct module *module);

/* Waits for symbols_open_ahead, if that is at work: libdw is for one thread at a time. */
void symbols_catch_up(struct symbols *symbols);

/* Finds the module's file and its separate debug file, and tells the user of any that it cannot
 * use. */
void object_find_files(struct object *object, struct symbols *symbols,
                       const struct process *process, const struct module *module);

/* False when out of memory. */
bool object_index(struct object *object);

/* Null if no symbol of data covers the address. */
const struct symbol *object_variable_at(struct object *object, uint64_t address);

/* Fills up to PLACE_MAX_ITEMS items for an instruction, with names as the files have them. Sets
 * `folder` to the one in which it was compiled, or to null. */
size_t object_look_up(struct object *object, uint64_t address, struct place_item *items,
                      const char **folder);

#endif
