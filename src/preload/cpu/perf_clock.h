/* A perf event that signals a thread as it uses CPU time, at a finer period than the tick's.
 *
 * All of this is safe in signal handlers, and may change errno. */
#ifndef PRELOAD_CPU_PERF_CLOCK_H
#define PRELOAD_CPU_PERF_CLOCK_H

#include "preload/cpu/sampler.h"

#pragma GCC visibility push(hidden)

/* For the calling thread. It holds no descriptor, and ends by itself with a signal whose code is
 * POLL_HUP. False if it is not allowed, or not safe. */
bool perf_clock_open(struct sampler *sampler, int64_t period);
void perf_clock_close(struct sampler *sampler);

/* Closes all, for good. Call before anything that could fill the queue of real-time signals. */
void perf_clock_forbid(void);

/* In the child, which inherits none. */
void perf_clock_after_fork(void);

#pragma GCC visibility pop

#endif
