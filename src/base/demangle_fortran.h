/* Demangles the Fortran compilers' symbols of modules and inner procedures. It does not allocate.
 */
#ifndef BASE_DEMANGLE_FORTRAN_H
#define BASE_DEMANGLE_FORTRAN_H

#include <stdbool.h>

/* `name` has room for twice the symbol, and a zero. False if the symbol is not of that kind. */
bool demangle_fortran(const char *symbol, char *name);

#endif
