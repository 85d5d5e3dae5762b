/* Turns a symbol into the name that its source has. */
#ifndef ANALYSIS_SYMBOLS_DEMANGLE_H
#define ANALYSIS_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* A longer name is cut there, and ends in "...". A short symbol can stand for gigabytes. */
#define DEMANGLED_MAX (1 << 20)

/* Gives a name to be freed, or null if the symbol is not mangled in a way that can be told from a
 * plain C name. Ada's symbols cannot, so the caller says when it knows of one. */
char *demangle(const char *symbol, bool is_ada);

#endif
