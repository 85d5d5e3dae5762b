/* Linked into the shared library alone, to tell the rest that dlclose cannot unload it. */
#include <stdbool.h>

const bool library_is_resident = true;
