/* Tells what a statement allocates: an ALLOCATE, or an assignment to an allocatable array. */
#ifndef ANALYSIS_SYMBOLS_FORTRAN_STATEMENT_H
#define ANALYSIS_SYMBOLS_FORTRAN_STATEMENT_H

#include "analysis/symbols/fortran_scope.h"

#define FORTRAN_SEPARATOR ", "

struct fortran_allocation {
    VEC(char) names; /* such as "a, grid%u", in the statement's order; to be freed */
    size_t count;
    bool is_assignment, has_status;
    bool may_need_temporaries; /* which the compiler would allocate at the same place */
    bool copies_components;    /* so one variable may take several calls */
};

/* Takes a text of fortran_source.h, and a zeroed result. False for any other statement, for a name
 * that the debug data lacks, and when out of memory. */
bool fortran_parse_allocation(const char *statement, const struct fortran_scope *scope,
                              struct fortran_allocation *allocation);

#endif
