/* Heap snapshots, as the rest of liblitl-alloc sees them. */
#ifndef PRELOAD_SNAPSHOT_SNAPSHOT_H
#define PRELOAD_SNAPSHOT_SNAPSHOT_H

#include "preload/runtime/state.h"

#pragma GCC visibility push(hidden)

/* Set once snapshots are expected: new bytes are then cleared, and moves are counted. */
extern atomic_bool snapshots_are_on;

/* Call at the start, in every process, recorded or not. */
void snapshot_start(void);

/* For a module that can call litl_snapshot. */
void snapshot_expect(void);

/* Returns the snapshot's number, or a negative errno value. */
int snapshot_by_call(const struct caller *caller);

/* Does nothing unless one is wanted at the exit. Without a caller, it is that of exit(). */
void snapshot_at_exit(const struct caller *caller);

/* Zeroes a new block, past the bytes that realloc has kept. */
void snapshot_clear(void *block, size_t kept, size_t size);

/* From before a realloc or mremap until its event, the contents are not where the events say.
 * A snapshot waits for that, and new ones wait for the snapshot. */
void snapshot_begin_move(void);
void snapshot_end_move(void);

/* The stop signal would outlive an exec, and end the new program. If this gives true, end the move
 * after a failed exec. */
bool snapshot_begin_exec(void);

/* Begins a move, and gives how many bytes of the block will be kept. */
size_t snapshot_begin_realloc(void *old, size_t size);

ALWAYS_INLINE bool snapshots_on(void)
{
    return unlikely(atomic_load_explicit(&snapshots_are_on, memory_order_relaxed));
}

#pragma GCC visibility pop

#endif
