/* One module's files on this machine, opened with libelf and libdw. */
#ifndef ANALYSIS_SYMBOLS_OBJECT_H
#define ANALYSIS_SYMBOLS_OBJECT_H

#include <elfutils/libdw.h>
#include <elfutils/libdwfl.h>
#include <gelf.h>

#include "analysis/symbols/symbols.h"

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
    void *sections;       /* of `dwarf`, if we have inflated them */
    Dwfl *hidden_symbols; /* owns the names of a stripped file's compressed symbol table */
    char *path;           /* of the main file, if that was found */
    VEC(struct symbol) functions, variables; /* all sorted by address */
    VEC(struct unit_range) units;
    struct table places, variable_names, imports; /* by offset */
    bool has_variables, has_imports;              /* they are indexed when the first is asked for */
    struct table fortran_sources, fortran_modules;
    bool has_fortran_modules;
    bool has_noted_split_unit, has_noted_newer_source;
    const uint8_t *statics; /* the trace set's; null until they are asked for. See statics.h */
    size_t statics_size;
    bool has_noted_rebuild;
};

/* Opens it at the first call. Null when out of memory, which is reported. */
struct object *object_of(struct symbols *symbols, const struct process *process,
                         const struct module *module);

/* Finds and indexes a module's files. Null when out of memory. */
struct object *object_open(struct symbols *symbols, const struct process *process,
                           const struct module *module);
void object_free(void *object);

/* Waits for what symbols_open_ahead has started: libdw is for one thread at a time. */
void symbols_wait(struct symbols *symbols);

/* In the table of objects. */
uint64_t object_key(const struct module *module);

/* Finds the module's file and its separate debug file, and notes any that it cannot use. */
void object_find_files(struct object *object, struct symbols *symbols,
                       const struct process *process, const struct module *module);

/* False when out of memory. */
bool object_index(struct object *object);

/* Null if no function's symbol has just this address. */
const char *object_function_at(struct object *object, uint64_t address);

/* Null if no symbol of data covers the address. */
const struct symbol *object_variable_at(struct object *object, uint64_t address);

/* What the files say of an instruction, with names as they have them. */
struct lookup {
    size_t count;
    struct place_item items[PLACE_MAX_ITEMS];
    const char *symbols[PLACE_MAX_ITEMS];   /* each function's linkage name, or null */
    bool has_linkage_name[PLACE_MAX_ITEMS]; /* in the debug data */
    const char *folder;                     /* in which it was compiled, or null */
    const char *missing_unit;               /* the .dwo file that would say more, or null */
    bool is_ada;
    Dwarf_Line *row;           /* may be null */
    Dwarf_Die unit;            /* that has the row */
    Dwarf_Die function, block; /* the innermost of each, if any; a function is a block too */
};

void object_look_up(struct object *object, uint64_t address, struct lookup *found);

/* The imported function that the call before this address goes to; null if that cannot be told. */
const char *object_callee(struct object *object, uint64_t return_address);

/* The Fortran variables that the site's call allocates, as a place has them; null unless that is
 * certain. It reads no file for another language or call. */
const char *object_name_allocation(struct object *object, struct symbols *symbols,
                                   const struct site *site, struct lookup *found,
                                   const struct place *place);
void object_free_fortran(struct object *object);

/* Whether gfortran has compiled it. */
bool unit_is_fortran(Dwarf_Die *unit);

#endif
