/* What the cpu tracer keeps for each thread.
 *
 * A signal that arrives in a system call can make it fail with EINTR, or come back short. So both
 * sources of samples fire only when they interrupt user code: a timer on the thread's user time,
 * which the kernel checks at each tick, and a perf event for the rate beyond that of the tick. */
#ifndef PRELOAD_CPU_SAMPLER_H
#define PRELOAD_CPU_SAMPLER_H

#include <signal.h>
#include <ucontext.h>

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

#define SECOND INT64_C(1000000000)

/* Never freed; a new thread takes over that of one which has ended. */
struct sampler {
    struct sampler *next;
    atomic_bool is_taken;
    void *_Atomic perf_page; /* keeps the perf event open; any thread may take it away */
    stack_t stack;           /* for signals */

    struct thread_start {
        void *(*posix)(void *);
        int (*c11)(void *);
        void *argument;
    } start;

    /* The rest is the thread's alone. */
    struct sampler_state {
        uint32_t tid;
        int timer;
        bool has_timer;
        bool awaits_first_signal; /* another thread has started it, and knew only `covered` */
        volatile bool is_busy;    /* keeps the signal's handler out */
        unsigned extra_ticks;     /* before the first signal */
        unsigned ticks_since_perf;
        unsigned resumptions; /* of recording, when it last looked */

        /* How far events have covered the thread's CPU clock, its system time and its user ticks.
         */
        int64_t covered, system_covered, ticks_covered;

        /* By its CPU clock. */
        int64_t last_perf_sample, next_perf_try;
        int64_t last_review, switches_at_review;
    } state;

    const ucontext_t *interrupted;
    const siginfo_t *cause;
    ucontext_t own_context, handler_context;
};

/* Null in a thread that is not sampled. A child of vfork or clone sees its parent's. */
extern THREAD_LOCAL struct sampler *own_sampler;
extern struct sampler *_Atomic samplers;
extern atomic_bool sampling_is_on;

/* For a new program or a forked child. False if the kernel lacks the clocks. */
bool sampler_start_process(void);

/* Null when out of memory. */
struct sampler *sampler_take(void);

/* These are for the sampler's own thread. The first gives false if it cannot be sampled. */
bool sampler_start_thread(struct sampler *sampler);
void sampler_end_thread(struct sampler *sampler);
void sampler_suspend(struct sampler *sampler);
void sampler_resume(struct sampler *sampler);

/* For a thread that has no sampler and will find this one at its first signal, which comes
 * `extra_ticks` later than it would. */
bool sampler_adopt_thread(struct sampler *sampler, uint32_t tid, unsigned extra_ticks);

/* Records the time that no event has covered, of this thread and of the others. */
void sampler_end_program(struct sampler *sampler);

/* In the signal's handler, on the sampler's stack. */
void sampler_on_signal(struct sampler *sampler, const siginfo_t *cause, const ucontext_t *context);

#pragma GCC visibility pop

#endif
