/* The system call in which a thread waits, and how to make it again after our signal. */
#ifndef PRELOAD_SNAPSHOT_BLOCKED_CALL_H
#define PRELOAD_SNAPSHOT_BLOCKED_CALL_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define BLOCKED_CALL_ARGUMENTS 6

struct blocked_call {
    long number; /* -1 for a thread that waits outside any, as for a page */
    uintptr_t arguments[BLOCKED_CALL_ARGUMENTS], stack_pointer, pc;
};

/* Takes the text of /proc/PID/syscall. If the thread is running, gives false and leaves `call`. */
bool blocked_call_parse(struct blocked_call *call, const char *text);

/* These two take the third argument of a handler that blocks all signals. The first says whether
 * the signal has ended this very call with EINTR, and it may be made again. */
bool blocked_call_is_cut_short(const struct blocked_call *call, const void *signal_context);

/* Has it made again as the handler returns, unless one of the program's signals is to end it. */
void blocked_call_repeat(long number, void *signal_context);

#pragma GCC visibility pop

#endif
