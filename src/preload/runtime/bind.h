/* Brings the hooks to calls that the loader binds elsewhere, as each module is loaded. */
#ifndef PRELOAD_RUNTIME_BIND_H
#define PRELOAD_RUNTIME_BIND_H

#include <link.h>

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Takes the modules that came with the program. */
void bind_start(void);

/* For an attachment. The first, in a guard, takes every module that is loaded. */
void bind_start_late(void);
void bind_stop_late(void);

/* Takes the modules that are being loaded, of which one has the caller's address. */
void bind_take_new(void *caller);

/* For hooks.c, in a guard. The second takes the modules that were taken before a set was added. */
bool bind_has_late_modules(void);
void bind_new_hooks(void);

/* Whether a module that is being loaded will be taken before its code runs. */
bool bind_will_take(const struct dl_phdr_info *info);

/* Notes the calls that went unseen because a module was not taken, or a GOT was rewritten. */
void bind_finish(void);

#pragma GCC visibility pop

#endif
