/* Sets and guards the actions of the user's signals. */
#include "config.h"

#include "preload/runtime/user_signals.h"

#include "preload/runtime/hooks.h"
#include "preload/runtime/runtime.h"

/* 0 if there is none for that purpose. */
static int chosen(size_t purpose)
{
    const uint64_t numbers[USER_SIGNALS] = {runtime.options.toggle_signal,
                                            runtime.options.snapshot_signal,
                                            runtime.options.dump_signal};

    return (int)numbers[purpose];
}

void user_signals_ignore(struct user_signals *saved)
{
    /* If it is ignored already, that may be for another thread's exec, which will restore it. */
    for (size_t i = 0; i < USER_SIGNALS; i++)
        if (chosen(i) &&
            !sigaction(chosen(i), &(struct sigaction){.sa_handler = SIG_IGN}, &saved->actions[i]) &&
            saved->actions[i].sa_handler != SIG_IGN)
            saved->numbers[i] = chosen(i);
}

void user_signals_restore(const struct user_signals *saved)
{
    for (size_t i = 0; i < USER_SIGNALS; i++)
        if (saved->numbers[i])
            sigaction(saved->numbers[i], &saved->actions[i], NULL);
}

/* Bash with a trap on EXIT, make and sort catch each fatal signal only to clean up and die of it,
 * unless it was ignored at their start. So that is how the user's signals look to a program. */
enum { HOOK_SIGACTION, HOOK_SIGNAL, HOOK_COUNT };
static struct hook hooks[HOOK_COUNT];
static struct user_signals guarded;

/* Null for any other signal. */
static const struct sigaction *our_action(int number)
{
    for (size_t i = 0; number && i < USER_SIGNALS; i++)
        if (guarded.numbers[i] == number)
            return &guarded.actions[i];
    return NULL;
}

/* What to set for a program that asks for `action`. After a handler of its own, one that asks for
 * the default may be about to raise the signal. */
static const struct sigaction *action_for(int number, const struct sigaction *action)
{
    const struct sigaction *ours = our_action(number);
    struct sigaction now;

    if (!ours || !action || (action->sa_handler != SIG_IGN && action->sa_handler != SIG_DFL))
        return action;
    if (!sigaction(number, NULL, &now) && now.sa_handler == ours->sa_handler)
        return NULL;
    return action->sa_handler == SIG_IGN ? ours : action;
}

static void hide_our_action(int number, struct sigaction *old)
{
    const struct sigaction *ours = our_action(number);

    if (ours && old->sa_handler == ours->sa_handler)
        *old = (struct sigaction){.sa_handler = SIG_IGN};
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result =
        HOOK_NEXT(hooks[HOOK_SIGACTION], sigaction)(number, action_for(number, action), old);

    if (!result && old)
        hide_our_action(number, old);
    return result;
}

static void (*wrap_signal(int number, void (*handler)(int)))(int)
{
    struct sigaction wanted = {.sa_handler = handler}, old;
    const struct sigaction *action = action_for(number, &wanted);

    if (action == &wanted)
        old.sa_handler = HOOK_NEXT(hooks[HOOK_SIGNAL], signal)(number, handler);
    else if (sigaction(number, action, &old))
        return SIG_ERR;
    hide_our_action(number, &old);
    return old.sa_handler;
}

void user_signals_start(bool is_recorded)
{
    static struct hook_set set = {hooks, .count = HOOK_COUNT};
    bool has_any = false;

    if (!is_recorded) {
        user_signals_ignore(&(struct user_signals){0});
        return;
    }
    for (size_t i = 0; i < USER_SIGNALS; i++)
        if (chosen(i) && !sigaction(chosen(i), NULL, &guarded.actions[i])) {
            guarded.numbers[i] = chosen(i);
            has_any = true;
        }
    if (!has_any)
        return;
    hooks[HOOK_SIGACTION] = (struct hook){"sigaction", .wrapper = wrap_sigaction};
    hooks[HOOK_SIGNAL] = (struct hook){"signal", .wrapper = wrap_signal};
    litl_private_add_hooks_(&set);
}
