/* Sets the actions of the user's signals, and guards that of the dump signal. */
#include "config.h"

#include "preload/runtime/user_signals.h"

#include "preload/runtime/hooks.h"
#include "preload/runtime/runtime.h"

void user_signals_ignore(struct user_signals *saved)
{
    const uint64_t chosen[] = {runtime.options.toggle_signal, runtime.options.snapshot_signal,
                               runtime.options.dump_signal};

    /* If it is ignored already, that may be for another thread's exec, which will restore it. */
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        if (chosen[i] &&
            !sigaction((int)chosen[i], &(struct sigaction){.sa_handler = SIG_IGN},
                       &saved->actions[i]) &&
            saved->actions[i].sa_handler != SIG_IGN)
            saved->numbers[i] = (int)chosen[i];
}

void user_signals_restore(const struct user_signals *saved)
{
    for (size_t i = 0; i < COUNT_OF(saved->numbers); i++)
        if (saved->numbers[i])
            sigaction(saved->numbers[i], &saved->actions[i], NULL);
}

/* Bash with a trap on EXIT, make and sort catch each fatal signal only to clean up and die of it,
 * unless it was ignored at their start. So that is how the dump signal looks to a program. */
enum { HOOK_SIGACTION, HOOK_SIGNAL, HOOK_COUNT };
static struct hook hooks[HOOK_COUNT];
static struct sigaction dumping;

static bool is_dump_signal(int number)
{
    return (uint64_t)number == runtime.options.dump_signal;
}

/* After a handler of its own, a program that asks for the default may be about to raise it. */
static bool asks_for_no_handler(int number, void (*handler)(int))
{
    struct sigaction now;

    return handler == SIG_IGN || (handler == SIG_DFL && !sigaction(number, NULL, &now) &&
                                  now.sa_handler == dumping.sa_handler);
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (is_dump_signal(number) && action && asks_for_no_handler(number, action->sa_handler))
        action = &dumping;
    int result = HOOK_NEXT(hooks[HOOK_SIGACTION], sigaction)(number, action, old);
    if (!result && is_dump_signal(number) && old && old->sa_handler == dumping.sa_handler)
        *old = (struct sigaction){.sa_handler = SIG_IGN};
    return result;
}

static void (*wrap_signal(int number, void (*handler)(int)))(int)
{
    struct sigaction old;

    if (!is_dump_signal(number) || !asks_for_no_handler(number, handler))
        old.sa_handler = HOOK_NEXT(hooks[HOOK_SIGNAL], signal)(number, handler);
    else if (sigaction(number, &dumping, &old))
        return SIG_ERR;
    return is_dump_signal(number) && old.sa_handler == dumping.sa_handler ? SIG_IGN
                                                                          : old.sa_handler;
}

void user_signals_start(bool is_recorded)
{
    static struct hook_set set = {hooks, .count = HOOK_COUNT};
    int number = (int)runtime.options.dump_signal;

    if (number && !is_recorded)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    if (!number || !is_recorded || sigaction(number, NULL, &dumping))
        return;
    hooks[HOOK_SIGACTION] = (struct hook){"sigaction", .wrapper = wrap_sigaction};
    hooks[HOOK_SIGNAL] = (struct hook){"signal", .wrapper = wrap_signal};
    litl_private_add_hooks_(&set);
}
