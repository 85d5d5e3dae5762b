/* Keeps the signals that the user has chosen for pauses, snapshots and dumps from ending the
 * program. */
#ifndef PRELOAD_RUNTIME_USER_SIGNALS_H
#define PRELOAD_RUNTIME_USER_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define USER_SIGNALS 3

/* A zeroed one has nothing to restore. */
struct user_signals {
    int numbers[USER_SIGNALS];
    struct sigaction actions[USER_SIGNALS];
};

/* Around an exec, which drops handlers. The next program has ours only once its libraries are
 * loaded, which may take seconds on a shared file system. A vfork child may call these. */
void user_signals_ignore(struct user_signals *saved);
void user_signals_restore(const struct user_signals *saved);

/* Call once the recorder has its handlers, outside a guard. A process that is left out ignores
 * the signals, which may be sent to the whole group. */
void user_signals_start(bool is_recorded);

#pragma GCC visibility pop

#endif
