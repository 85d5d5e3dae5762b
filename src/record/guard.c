/* Keeps the recorder's work and the program's apart. */
#include "config.h"

#include "record/guard.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

struct litl_lane_ no_lane = {.key = KEY_NEVER};
__thread struct litl_thread_ litl_self_ LITL_TLS_MODEL_ = {.lane = &no_lane};
__thread struct self self LITL_TLS_MODEL_;

bool guard_enter(struct guard *guard)
{
    sigset_t all;

    if (self.guarded)
        return false;
    guard->errno_value = errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &guard->signals);
    guard->was_busy = *self_busy(0);
    /* First in and last out, for the cpu tracer, whose signal cannot be blocked. */
    *self_busy(0) = GUARD_BUSY;
    atomic_signal_fence(memory_order_seq_cst);
    self.guarded = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    return true;
}

void guard_leave(const struct guard *guard)
{
    self.guarded = false;
    atomic_signal_fence(memory_order_seq_cst);
    *self_busy(0) = guard->was_busy;
    pthread_setcancelstate(guard->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
    errno = guard->errno_value;
}

void guard_swallow_signal(int errnum)
{
    static const struct timespec at_once;
    sigset_t wanted;

    if (errnum != EFBIG && errnum != EPIPE)
        return;
    sigemptyset(&wanted);
    sigaddset(&wanted, errnum == EFBIG ? SIGXFSZ : SIGPIPE);
    sigtimedwait(&wanted, NULL, &at_once);
}
