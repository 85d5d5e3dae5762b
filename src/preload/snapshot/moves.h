/* Lets one thread at a time take a snapshot, and keeps it apart from moves: from before a realloc
 * or mremap until its event, the contents are not where the events say. */
#ifndef PRELOAD_SNAPSHOT_MOVES_H
#define PRELOAD_SNAPSHOT_MOVES_H

#include <sys/types.h>

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* A child of vfork shares all the tracer's state, and must leave it alone. */
extern pid_t snapshot_owner;

/* Set by the thread whose turn it is. New moves wait for it. */
extern atomic_bool snapshot_is_being_taken;

void moves_begin(void);
void moves_end(void);

/* Whether the calling thread is amid one. */
bool moves_has_own(void);

/* Has the snapshot signal come again at the end of that move. */
void moves_defer_signal(void);

/* False if some have not ended in that time, or one is the thread's own. */
bool moves_wait(int64_t most_ns);

void moves_after_fork(void);

#pragma GCC visibility pop

#endif
