/* Points modules' imports where they should lead. Only for bind.c, with the loader's lock. */
#ifndef PRELOAD_RUNTIME_IMPORTS_H
#define PRELOAD_RUNTIME_IMPORTS_H

#include "preload/runtime/dynamic.h"

#pragma GCC visibility push(hidden)

struct pass {
    enum { PASS_FIND_OPERATORS, PASS_BIND, PASS_TOO_LATE, PASS_NEW_HOOKS, PASS_ATTACH } kind;
    size_t index, first; /* of the module at hand, and of the first new one */
    size_t end;          /* for the last two: of the modules that are relocated */
};

/* Whether a module may have operators new and delete that ours would hide. */
extern bool imports_have_plugin_operators;

/* A callback of dl_iterate_phdr, which takes a struct pass. */
int imports_visit(struct dl_phdr_info *info, size_t size, void *context);

/* Keeps plugins loaded whose operators other modules now call. This one is called without the lock,
 * from the module that is about to be constructed. */
void imports_keep_pinned_loaded(uintptr_t caller);

#pragma GCC visibility pop

#endif
