/* Takes a snapshot when the user's signal comes. */
#include "config.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread_id.h"
#include "preload/snapshot/moves.h"
#include "preload/snapshot/take.h"

#define RETRY_NANOSECONDS 2000000
#define RETRIES_MAX 200
#define SIGNAL_STACK_MIN ((size_t)24 << 10)

/* The handler may have interrupted the allocator, whose lock another thread's realloc needs. It
 * must return for that to end, and a timer brings it back. */
static __attribute__((noinline)) void take_on_signal(int number, siginfo_t *info,
                                                     void *signal_context)
{
    static char tries[RETRIES_MAX + 1]; /* our timers point into it, and so carry their count */
    static struct signal_echo echo;
    size_t tried = info->si_code == SI_TIMER ? (uintptr_t)info->si_ptr - (uintptr_t)tries : 0;
    int timer = 0;
    struct context context;

    if (tried && tried <= RETRIES_MAX)
        syscall(SYS_timer_delete, info->si_timerid);
    else
        tried = 0;
    if (info->si_code == SI_USER && signal_is_echo(&echo, info->si_pid))
        return;
    context_from_signal(&context, signal_context);
    if (moves_has_own()) {
        moves_defer_signal();
    } else if (snapshot_take(&context, CAUSE_SIGNAL, tried < RETRIES_MAX) == -EAGAIN) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                                 .sigev_signo = number,
                                 .sigev_value.sival_ptr = &tries[tried + 1]};

        if (!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
            syscall(SYS_timer_settime, timer, 0, (long[]){0, 0, 0, RETRY_NANOSECONDS}, NULL);
        else
            snapshot_take(&context, CAUSE_SIGNAL, false);
    }
}

/* A goroutine's stack is too small for a snapshot, so the handler asks for the signal stack. Where
 * that is too small, as Rust's is, it stops asking and has the signal come again. */
static void on_signal(int number, siginfo_t *info, void *signal_context)
{
    static THREAD_LOCAL bool has_left_signal_stack;
    struct sigaction action;
    stack_t stack;
    int saved = errno;

    if (!has_left_signal_stack && !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK &&
        stack.ss_size < SIGNAL_STACK_MIN && !sigaction(number, NULL, &action) &&
        action.sa_sigaction == on_signal) {
        has_left_signal_stack = true;
        action.sa_flags &= ~SA_ONSTACK;
        sigaction(number, &action, NULL);
        syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id(), number, info);
    } else {
        take_on_signal(number, info, signal_context);
    }
    errno = saved;
}

void snapshot_handle_signal(void)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_RESTART | SA_SIGINFO | SA_ONSTACK};

    sigaction((int)runtime.options.snapshot_signal, &action, NULL);
}
