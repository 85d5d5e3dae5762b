/* Ends the calls that a thread leaves without unwinding, so that no cleanup attribute runs: by
 * longjmp, or by cancellation on musl. */
#ifndef PRELOAD_RUNTIME_OPEN_CALLS_H
#define PRELOAD_RUNTIME_OPEN_CALLS_H

#include <pthread.h>

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* It lies in its wrapper's frame. After a jump that no hook saw, that memory may be used again, so
 * `leave` must follow no pointers but the two that `checksum` covers. */
struct open_call {
    struct open_call *outer;
    void (*leave)(struct open_call *call);
    const void *type;
    void *held; /* what the wrapper must give back, or null */
    uintptr_t checksum;
};

extern THREAD_LOCAL struct open_call *innermost_open_call;
extern pthread_key_t open_calls_key;
extern bool open_calls_have_key;

/* From a tracer's `start`, any number of times. */
void open_calls_start(void);

/* Only while the thread is on that stack. */
bool is_on_signal_stack(uintptr_t address);

ALWAYS_INLINE uintptr_t open_call_checksum(const struct open_call *call)
{
    return (uintptr_t)call + (uintptr_t)call->outer + (uintptr_t)call->leave +
           (uintptr_t)call->type + (uintptr_t)call->held;
}

ALWAYS_INLINE void open_call_push(struct open_call *call, void (*leave)(struct open_call *),
                                  const void *type, void *held)
{
    *call = (struct open_call){innermost_open_call, leave, type, held, 0};
    call->checksum = open_call_checksum(call);
    atomic_signal_fence(memory_order_seq_cst);
    innermost_open_call = call;
#ifndef __GLIBC__
    if (open_calls_have_key)
        pthread_setspecific(open_calls_key, call);
#endif
}

ALWAYS_INLINE void open_call_hold(struct open_call *call, void *held)
{
    call->held = held;
    call->checksum = open_call_checksum(call);
}

ALWAYS_INLINE void open_call_pop(struct open_call *call)
{
    innermost_open_call = call->outer;
    atomic_signal_fence(memory_order_seq_cst);
    /* Contexts that switch inside calls return out of turn, so another may still point here. */
    *(volatile uintptr_t *)&call->checksum = 0;
}

#pragma GCC visibility pop

#endif
