/* Finds the calls of an allocator that one statement has become, from the table of lines. */
#ifndef ANALYSIS_SYMBOLS_FORTRAN_CALLS_H
#define ANALYSIS_SYMBOLS_FORTRAN_CALLS_H

#include "analysis/symbols/fortran_source.h"
#include "analysis/symbols/object.h"

/* The compiler numbers the blocks of one line, in the order of the source, by discriminators. */
struct fortran_call {
    uint64_t return_address;
    unsigned discriminator;
};

/* Free `items`. */
typedef VEC(struct fortran_call) fortran_calls_t;

/* Whether a function gives new blocks; realloc does not count. */
bool fortran_is_allocator(const char *callee);

/* Lists, by address, those of the function that have the place of `found->row`. False when out of
 * memory, or if the function has code where the source has none: then that has been edited. */
bool fortran_calls_find(struct object *object, struct lookup *found,
                        const struct fortran_source *source, bool has_exact_columns,
                        fortran_calls_t *calls);

#endif
