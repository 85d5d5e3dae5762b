/* Stops the process's other threads with a signal, and learns their registers. One thread at a time
 * may do so, with its own signals blocked. Nothing here allocates or takes a lock. */
#ifndef PRELOAD_SNAPSHOT_STOP_THREADS_H
#define PRELOAD_SNAPSHOT_STOP_THREADS_H

#include <sys/types.h>

#include "preload/runtime/runtime.h"
#include "preload/snapshot/blocked_call.h"

#pragma GCC visibility push(hidden)

#define STOP_MAX_THREADS 16384
#define CONTEXT_MAX_REGISTERS 272

/* What is not known is 0. */
struct context {
    uintptr_t stack_pointer, handle;
    size_t register_count;
    uintptr_t registers[CONTEXT_MAX_REGISTERS];
};

enum stop_state {
    THREAD_NEW,
    THREAD_ASKED,
    THREAD_STOPPING,
    THREAD_STOPPED,
    THREAD_MISSED,
    THREAD_GONE
};

struct stopped_thread {
    pid_t tid;
    _Atomic enum stop_state stop_state;
    int64_t first_seen, first_cpu_time;
    bool was_missed;          /* by the snapshot before */
    struct blocked_call call; /* the last that was seen, since a thread may be about to repeat it */
    struct context context;
};

struct stopped_threads {
    struct stopped_thread *threads; /* the caller is the first */
    size_t count;
    bool is_cut;
};

/* Gives up on a thread that blocks the signal, or does not answer in time. False if there
 * is no memory, and nothing is stopped. With `repeats_calls`, their sleeps and polls go on
 * afterwards. */
bool threads_stop(struct stopped_threads *stopped, const struct context *own, bool repeats_calls);
void threads_resume(void);

/* Call once, before context_from_signal. */
void context_start(void);

/* The interrupted code's, from a signal handler's third argument. */
void context_from_signal(struct context *context, const void *signal_context);

/* That of the frame at `stack_pointer` in the calling thread, or if that is 0 of the one that has
 * called exit(). It may take the loader's lock. Failing that, the stack starts at `below_spills`,
 * in a frame that has saved all registers. */
void context_from_stack(struct context *context, uintptr_t stack_pointer, const void *below_spills);

/* A sleep that is no cancellation point. */
void threads_sleep(long nanoseconds);

#pragma GCC visibility pop

#endif
