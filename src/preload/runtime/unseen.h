/* What bypasses the hooks, and so makes the trace incomplete. */
#ifndef PRELOAD_RUNTIME_UNSEEN_H
#define PRELOAD_RUNTIME_UNSEEN_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Once for each `given`, warns of "PATH REASON NAME" and writes that to the trace. The name may be
 * null. In a guard or outside. */
void unseen_note(atomic_bool *given, enum unseen_cause cause, const char *path, const char *reason,
                 const char *name);

/* Looks for functions that come before ours and do not call on. */
void unseen_start(void);

/* A module before us has asked for the malloc to pass its calls to. */
void unseen_note_forwarding(void);

/* A module has got the C library's own mapping function from dlsym. Unless it turns out to be a
 * patcher, it wants that to call it. */
void unseen_suspect(const char *path);
void unseen_clear_suspect(void);

/* Notes what only the end of a program settles. Takes no lock of the loader's. */
void unseen_finish(void);

#pragma GCC visibility pop

#endif
