/* Shares a signal with the C library, and handles it on a stack of our own. */
#include "config.h"

#include "preload/cpu/sample_signal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread_id.h"
#include "preload/cpu/attached.h"

#define MASK_BYTES 8

/* The old SIGSTKSZ, which holds the kernel's frame and the start of our handler. */
#if defined(__x86_64__) || defined(__i386__)
#define LEAST_STACK 8192
#else
#define LEAST_STACK 16384
#endif

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint32_t mask[MASK_BYTES / 4];
};

#ifdef __x86_64__
/* The kernel has none here. Debuggers know it by its name, and unwinders by its bytes. */
__attribute__((visibility("hidden"))) void __restore_rt(void);
__asm__(".pushsection .text\n nop\n.type __restore_rt, @function\n"
        "__restore_rt: mov $15, %rax\n syscall\n.size __restore_rt, . - __restore_rt\n.popsection");
#define RESTORER_FLAG 0x04000000
#define RESTORER __restore_rt
#else
#define RESTORER_FLAG 0
#define RESTORER NULL
#endif

static signal_handler *_Atomic library_handler;
static struct kernel_action library_action;

static void take_sample(struct sampler *sampler)
{
    sampler_on_signal(sampler, sampler->cause, sampler->interrupted);
}

#ifdef __GLIBC__

/* Another signal must not start again at the top of the stack that we have left. Returning from the
 * handler makes that one the thread's again. */
static void take_sample_after_switch(void)
{
    if (!syscall(SYS_sigaltstack, &own_sampler->stack, NULL))
        take_sample(own_sampler);
}

/* The program's stack for signals may have no room for unwinding and a flush. */
static void take_sample_on_own_stack(struct sampler *sampler)
{
    getcontext(&sampler->own_context);
    sampler->own_context.uc_stack = sampler->stack;
    sampler->own_context.uc_link = &sampler->handler_context;
    makecontext(&sampler->own_context, take_sample_after_switch, 0);
    swapcontext(&sampler->handler_context, &sampler->own_context);
}

#else

static void take_sample_on_own_stack(struct sampler *sampler)
{
    const stack_t *stack = &sampler->interrupted->uc_stack;
    uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack->ss_sp;

    if (room < stack->ss_size && room > 64 << 10)
        take_sample(sampler);
}

#endif

static void pass_on(int number, siginfo_t *info, void *context)
{
    signal_handler *handler = library_handler;

    if (!handler) {
        syscall(SYS_rt_sigaction, number, &(struct kernel_action){0}, NULL, MASK_BYTES);
        syscall(SYS_tgkill, getpid(), thread_id(), number);
    } else if ((uintptr_t)handler != (uintptr_t)SIG_IGN) {
        handler(number, info, context);
    }
}

static void on_own_signal(struct sampler *sampler, siginfo_t *info, void *context)
{
    if (!sampler || sampler->state.is_busy)
        return;
    /* Leaving a guard unblocks the signal, so this can be interrupted by itself. */
    sampler->state.is_busy = true;
    /* After an exec, "no stack" may lack its flag, and the kernel would then leave ours in place.
     */
    if (!((ucontext_t *)context)->uc_stack.ss_size)
        ((ucontext_t *)context)->uc_stack.ss_flags = SS_DISABLE;
    sampler->cause = info;
    sampler->interrupted = context;
    if (range_has((struct range){(uintptr_t)sampler->stack.ss_sp, sampler->stack.ss_size},
                  (uintptr_t)__builtin_frame_address(0)))
        take_sample(sampler);
    else
        take_sample_on_own_stack(sampler);
    sampler->state.is_busy = false;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;

    if (info->si_code != SI_TIMER && info->si_code != POLL_IN && info->si_code != POLL_HUP) {
        pass_on(number, info, context);
    } else if (sampling_enter()) {
        on_own_signal(runtime.is_late ? sampling_find_own() : own_sampler, info, context);
        sampling_leave();
    }
    errno = saved;
}

void sample_signal_claim(void)
{
    const struct kernel_action ours = {on_signal,
                                       SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                       RESTORER,
                                       {UINT32_MAX, UINT32_MAX}};
    struct kernel_action now;

    if (syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &now, MASK_BYTES))
        return;
    /* The second round is for a handler that another thread has installed in between. */
    for (int round = 0; round < 2 && now.handler != on_signal; round++) {
        library_handler = now.handler;
        library_action = now;
        syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ours, &now, MASK_BYTES);
    }
}

/* Unless another thread has just had the C library install its own. */
static void replace_action(signal_handler *expected, const struct kernel_action *action)
{
    struct kernel_action now;

    if (!syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &now, MASK_BYTES) &&
        now.handler == expected &&
        !syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, action, &now, MASK_BYTES) &&
        now.handler != expected)
        syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &now, NULL, MASK_BYTES);
}

/* With no handler, a signal that is still pending would kill. Ignoring it drops those. */
void sample_signal_release(void)
{
    const struct kernel_action ignoring = {.handler = (signal_handler *)(uintptr_t)SIG_IGN};

    if (!library_action.handler)
        replace_action(on_signal, &ignoring);
    replace_action(library_action.handler ? on_signal : ignoring.handler, &library_action);
}

void sample_signal_set(sigset_t *set, bool is_member)
{
    const unsigned width = 8 * sizeof(long), place = SAMPLE_SIGNAL - 1;
    unsigned long *word = (unsigned long *)set + place / width, bit = 1ul << place % width;

    *word = is_member ? *word | bit : *word & ~bit;
}

void sample_signal_unblock(void)
{
    sigset_t ours = {0};

    sample_signal_set(&ours, true);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, MASK_BYTES);
}

void sample_signal_discard(void)
{
    sigset_t ours = {0};
    siginfo_t info;

    sample_signal_set(&ours, true);
    while (syscall(SYS_rt_sigtimedwait, &ours, &info, (long[2]){0}, MASK_BYTES) > 0)
        if (info.si_code == SI_TKILL) {
            /* The C library's, whose sender waits for an answer. */
            syscall(SYS_tgkill, getpid(), thread_id(), SAMPLE_SIGNAL);
            break;
        }
}

bool sample_stack_prepare(const struct sampler *sampler)
{
    stack_t now;

    if (syscall(SYS_sigaltstack, NULL, &now))
        return false;
    if (!(now.ss_flags & SS_DISABLE))
        return now.ss_size >= LEAST_STACK;
    /* The thread that detaches could not take it away again. */
    return runtime.is_late || !syscall(SYS_sigaltstack, &sampler->stack, NULL);
}

bool sample_stack_release(const struct sampler *sampler)
{
    stack_t now;

    return !syscall(SYS_sigaltstack, NULL, &now) &&
           (now.ss_sp != sampler->stack.ss_sp ||
            !syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL));
}
