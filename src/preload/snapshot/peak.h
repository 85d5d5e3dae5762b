/* Follows the size of the heap, and says when a snapshot would be nearer to its peak.
 *
 * Each snapshot raises the level that the next one needs by a step. A step is a fixed part of what
 * a snapshot costs, so all of them together cost a fixed multiple of the last. */
#ifndef PRELOAD_SNAPSHOT_PEAK_H
#define PRELOAD_SNAPSHOT_PEAK_H

#include "format/snapshot.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Call before any of the others. */
void peak_start(void);
void peak_after_fork(void);

/* The block observer's `resize`. It takes no lock. */
void peak_resize(ptrdiff_t change, const void *block, const struct caller *caller);

/* Whether the exit is to count as a fall from a new high. */
bool peak_is_due_at_exit(void);

/* For the thread whose turn it is to take a snapshot. Another may have taken it meanwhile. Call the
 * second while the others are stopped, also after a failure. */
bool peak_is_due(enum snapshot_cause cause);
void peak_raise(enum snapshot_cause cause, size_t bytes_read);

#pragma GCC visibility pop

#endif
