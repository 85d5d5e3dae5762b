/* Takes snapshots, for the code that knows when one is wanted. */
#ifndef PRELOAD_SNAPSHOT_TAKE_H
#define PRELOAD_SNAPSHOT_TAKE_H

#include "format/snapshot.h"
#include "preload/snapshot/stop_threads.h"

#pragma GCC visibility push(hidden)

/* Gives its number, 0 if a peak's is no longer due, or a negative errno value: -EAGAIN, if
 * `may_retry`, when this is a bad moment. A signal handler may call it. */
int snapshot_take(const struct context *own, enum snapshot_cause cause, bool may_retry);

/* The same from an allocator's hook, which holds `block`. It leaves errno alone, and gives false if
 * it failed or this is no moment for one. */
bool snapshot_take_in_hook(enum snapshot_cause cause, const void *block,
                           const struct caller *caller);

/* From now on, the snapshot signal takes one. */
void snapshot_handle_signal(void);

#pragma GCC visibility pop

#endif
