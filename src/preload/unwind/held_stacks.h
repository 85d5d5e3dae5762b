/* Lets a ring drop old stacks. It begins an epoch, each unwinder starts over at its next use, and
 * the ring asks which older ids may still be on their way to a buffer.
 *
 * An unwinder's `held` is the id that it gave last, or HELD_TABLE_IN_USE while it works. */
#ifndef PRELOAD_UNWIND_HELD_STACKS_H
#define PRELOAD_UNWIND_HELD_STACKS_H

#include "preload/unwind/unwind.h"

#pragma GCC visibility push(hidden)

#define HELD_TABLE_IN_USE UINT32_MAX

void held_stacks_start(void);

/* For a new unwinder. */
void held_stacks_add(struct unwinder *unwinder);

/* Brings its tables up to date, for the same trace or a new one. Read modules_generation first.
 * False when out of memory. */
bool held_stacks_renew(struct unwinder *unwinder, bool is_same_trace);

#pragma GCC visibility pop

#endif
