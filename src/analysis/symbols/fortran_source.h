/* Splits a Fortran source file into statements, in either form. */
#ifndef ANALYSIS_SYMBOLS_FORTRAN_SOURCE_H
#define ANALYSIS_SYMBOLS_FORTRAN_SOURCE_H

#include <stdint.h>

#include "base/vec.h"

struct fortran_form {
    bool is_fixed, has_openmp;
    size_t line_length; /* of fixed form; 0 for any */
};

/* Lines and columns count from 1. */
struct fortran_statement {
    uint32_t text;         /* an offset in `texts` */
    uint32_t line, column; /* of its last character */
    uint32_t next_column;  /* of the next statement, if that starts in this line; else 0 */
    bool shares_line;      /* an earlier one ends in that line */
    bool has_directive;    /* of the preprocessor's, among its lines */
};

#define FORTRAN_DIRECTIVE_WIDTH UINT32_MAX

struct fortran_source {
    VEC(struct fortran_statement) statements;
    VEC(uint32_t) widths; /* of each line; 0 for one that has no code */
    char *texts;          /* in lower case, without blanks and comments; a string is one ' */
    bool has_directives;
};

/* Takes a zeroed source, and text of under 2 GiB. False when out of memory; free it either way. */
bool fortran_source_split(struct fortran_source *source, const char *text, size_t size,
                          struct fortran_form form);
void fortran_source_free(struct fortran_source *source);

/* The statement that gfortran means by this place, which is where it stopped reading that one. Null
 * unless it is certain. Macros move columns, so `is_exact` is false for a file that may have any.
 */
const char *fortran_source_find(const struct fortran_source *source, uint32_t line, uint32_t column,
                                bool is_exact);

/* The first statement that does not end before this line; null if there is none. */
const char *fortran_source_from(const struct fortran_source *source, uint32_t line);

#endif
