/* The runtime's start in a process that is running already, and its stop. liblitl-attach.so loads
 * the runtime and calls it. */
#ifndef PRELOAD_RUNTIME_ATTACHMENT_H
#define PRELOAD_RUNTIME_ATTACHMENT_H

#include "preload/runtime/attach_request.h"
#include "preload/runtime/tracer.h"

struct attachment_entries {
    /* On a thread that holds no lock of the C library's, with the program's signals blocked.
     * `mpi` may be null. Gives null and takes over the request's mapping, or gives the reason for a
     * refusal. */
    const char *(*start)(struct attach_request *request, const struct tracer *mpi);

    /* From a new library's first constructor. */
    void (*before_constructors)(void *caller);
};

LITL_API extern const struct attachment_entries litl_private_attachment_;

#pragma GCC visibility push(hidden)

/* Detaches, if this process is attached, and waits for that. Safe in signal handlers and in a child
 * of vfork; leaves errno alone. */
void attachment_end(enum attach_state reason);

/* While attaching: whether this thread will go back into a sleep that any signal's handler before
 * then would end with EINTR. */
bool attachment_caller_continues_sleep(void);

void attachment_before_exit(const struct caller *caller);

/* The first is in start.c. It leads to the second, in each child. */
void runtime_watch_forks(void);
void attachment_after_fork(void);

/* Hooks the calls that an attachment must know of. */
void attachment_add_hooks(void);

#pragma GCC visibility pop

#endif
