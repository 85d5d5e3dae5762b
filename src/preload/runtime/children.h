/* The programs that this one starts, and how they end. These leave errno alone. Call them outside
 * a guard. */
#ifndef PRELOAD_RUNTIME_CHILDREN_H
#define PRELOAD_RUNTIME_CHILDREN_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Call once, before the trace starts. `is_recorded` is false in a child that is left out. */
void children_start(bool is_recorded);

/* Tells the shells of system and popen that they are children, if those are left out. It changes
 * `environ`, so no hook may call it. */
void children_mark_first_process(void);

/* Around a call that may reap a child. `child` is 0 for the shell of system or popen, and negative
 * if none was reaped. `peak` is its ru_maxrss, or 0 if the call does not give that. */
void waits_begin(void);
void waits_end(long child, int signal, long peak);
void waits_after_fork(void);

#pragma GCC visibility pop

#endif
