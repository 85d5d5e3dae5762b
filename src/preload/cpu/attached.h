/* Sampling in a process that litl_record attaches to: of threads that exist already, and until
 * another thread ends it all. These leave errno alone, but for those that attach and detach. */
#ifndef PRELOAD_CPU_ATTACHED_H
#define PRELOAD_CPU_ATTACHED_H

#include "preload/cpu/sampler.h"

#pragma GCC visibility push(hidden)

/* Around any use of a sampler or of the signal's action. False, with nothing to leave, once the
 * attachment has ended. Safe in signal handlers. */
bool sampling_enter(void);
void sampling_leave(void);

/* The calling thread's sampler, or null. Sets `own_sampler`. Safe in signal handlers. */
struct sampler *sampling_find_own(void);

/* Before the hooks are in place, and after. The second gives every thread a sampler, or false. */
void sampling_expect_adoption(void);
bool sampling_adopt_threads(void);

/* For a new thread, which waits for the answer. */
bool sampling_has_adopted_caller(void);

/* Leaves no timer, perf event or handler. A forked child calls the second instead. */
void sampling_end_all(void);
void sampling_end_after_fork(void);

#pragma GCC visibility pop

#endif
