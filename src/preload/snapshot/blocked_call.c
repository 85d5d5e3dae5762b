/* SA_RESTART does not cover sleeps and polls, so this steps back to the call's instruction. */
#include "config.h"

#include "preload/snapshot/blocked_call.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

bool blocked_call_parse(struct blocked_call *call, const char *text)
{
    char *at;
    long number = strtol(text, &at, 10);

    if (at == text)
        return false;
    call->number = number;
    for (size_t i = 0; i < BLOCKED_CALL_ARGUMENTS; i++)
        call->arguments[i] = number < 0 ? 0 : (uintptr_t)strtoull(at, &at, 16);
    call->stack_pointer = (uintptr_t)strtoull(at, &at, 16);
    call->pc = (uintptr_t)strtoull(at, &at, 16);
    return true;
}

#if defined(__x86_64__) && defined(__LP64__)

#define SYSCALL_INSTRUCTION_BYTES 2

/* A caller that has the time left put elsewhere expects EINTR, and will sleep just that long. */
static bool may_repeat(const struct blocked_call *call)
{
    const uintptr_t *arguments = call->arguments;

    switch (call->number) {
    case SYS_nanosleep:
        return !arguments[1] || arguments[1] == arguments[0];
    case SYS_clock_nanosleep:
        return arguments[1] & TIMER_ABSTIME || !arguments[3] || arguments[3] == arguments[2];
    case SYS_close:
    case SYS_connect:
    case SYS_restart_syscall:
        return false;
    default:
        return call->number >= 0;
    }
}

bool blocked_call_is_cut_short(const struct blocked_call *call, const void *signal_context)
{
    static const int places[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    const greg_t *registers = ((const ucontext_t *)signal_context)->uc_mcontext.gregs;
    bool is_same = registers[REG_RAX] == -EINTR && (uintptr_t)registers[REG_RIP] == call->pc &&
                   (uintptr_t)registers[REG_RSP] == call->stack_pointer;

    for (size_t i = 0; i < BLOCKED_CALL_ARGUMENTS; i++)
        is_same &= (uintptr_t)registers[places[i]] == call->arguments[i];
    return is_same && may_repeat(call);
}

static bool has_handler_to_run(const sigset_t *blocked)
{
    struct sigaction action;
    sigset_t pending;

    if (sigpending(&pending))
        return true;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&pending, number) > 0 && !sigismember(blocked, number) &&
            !sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN)
            return true;
    return false;
}

void blocked_call_repeat(long number, void *signal_context)
{
    ucontext_t *context = signal_context;

    if (has_handler_to_run(&context->uc_sigmask))
        return;
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_INSTRUCTION_BYTES;
}

#else

bool blocked_call_is_cut_short(const struct blocked_call *call, const void *signal_context)
{
    (void)call, (void)signal_context;
    return false;
}

void blocked_call_repeat(long number, void *signal_context)
{
    (void)number, (void)signal_context;
}

#endif
