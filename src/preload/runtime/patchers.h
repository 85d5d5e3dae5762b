/* Other libraries that hook the same functions, by rewriting the C library's code or the GOTs. */
#ifndef PRELOAD_RUNTIME_PATCHERS_H
#define PRELOAD_RUNTIME_PATCHERS_H

#include "preload/runtime/functions.h"

#pragma GCC visibility push(hidden)

/* Makes a call of mprotect, with which every patch begins. */
uintptr_t patchers_protect(const struct call *call, uintptr_t caller);

/* Whether the address is in a module that has rewritten a mapping function's code, and whether it
 * is in one that has rewritten that or a GOT. Safe anywhere. */
bool patchers_have(uintptr_t address);
bool patchers_have_any(uintptr_t address);

#pragma GCC visibility pop

#endif
