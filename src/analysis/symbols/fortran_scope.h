/* Finds in the debug data what a name means at a place in a Fortran program. */
#ifndef ANALYSIS_SYMBOLS_FORTRAN_SCOPE_H
#define ANALYSIS_SYMBOLS_FORTRAN_SCOPE_H

#include "analysis/symbols/object.h"

#define FORTRAN_NAME_MAX 63

struct fortran_scope {
    struct object *object;
    VEC(Dwarf_Die) dies; /* the innermost first; to be freed */
    const char *heading; /* the function's first statement, if the caller has it */
};

/* What is not known is false. */
struct fortran_entity {
    Dwarf_Die element; /* its type, or that of its elements */
    bool has_element, is_intrinsic;
    bool is_array, is_allocatable, is_polymorphic;
    bool may_alias; /* it is a pointer, or the name of an association */
};

/* Takes a zeroed scope, and the innermost block or function. False when out of memory. */
bool fortran_scope_open(struct fortran_scope *scope, struct object *object, Dwarf_Die *block);

/* Names are in lower case. Both give false if there is none of that name. The second replaces an
 * entity with its component; one whose type is not described, or may be extended, has any. */
bool fortran_find_variable(const struct fortran_scope *scope, const char *name,
                           struct fortran_entity *entity);
bool fortran_find_component(struct fortran_entity *entity, const char *name);

#endif
