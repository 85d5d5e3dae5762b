/* Remembers each slot that an attachment rewrites, to give it back its value. This takes no lock of
 * the loader's. */
#ifndef PRELOAD_RUNTIME_GOT_UNDO_H
#define PRELOAD_RUNTIME_GOT_UNDO_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

void got_undo_start(void);

/* In a guard. Writes the slot, unless the attachment has ended. False if it cannot. Call the second
 * before letting go of the loader's lock, to protect the last page again. */
bool got_undo_write(uintptr_t *slot, uintptr_t value);
void got_undo_done(void);

/* Around a call that may unload libraries. The second is called in a guard, once the module map is
 * up to date. */
void got_undo_before_unload(void);
void got_undo_after_unload(void);

/* Leaves the slots that others have rewritten since. */
void got_undo_all(void);

void got_undo_after_fork(void);

#pragma GCC visibility pop

#endif
