/* Takes page samples of a program that calls no hook, on two threads of raw_thread.h.
 *
 * One looks at the resident memory now and then, and gathers the samples. It has descriptors of its
 * own, since a program may count on which are free. The other shares the program's, and so can
 * write the trace. Neither takes or sends a signal.
 *
 * Call these in a guard. In a process that was forked with no handlers, they do nothing. */
#ifndef PRELOAD_PAGES_WATCHER_H
#define PRELOAD_PAGES_WATCHER_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* The first allocates. The second is for a forked child, which it spares until it has a use for
 * them; that is safe in hooks. */
void watcher_start(void);
void watcher_start_if_forked(void);

/* For good, or until the next start. */
void watcher_stop(bool takes_last_sample);

/* The threads are gone between these two, which may nest, and be called by several threads. */
void watcher_suspend(void);
void watcher_resume(void);

void watcher_after_fork(void);

/* In process_hooks.c. Suspends the threads for the calls that would leave them with the rights that
 * the program gives up, or that need a process to have only one. Call it outside a guard. */
void watcher_add_hooks(void);

#pragma GCC visibility pop

#endif
