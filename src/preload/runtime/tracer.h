/* A tracer is a tracing module, such as malloc or mpi. ("Module" alone means a loaded library.)
 * It knows the runtime and no other tracer. To add one, define its struct and list it in tracer.c.
 */
#ifndef PRELOAD_RUNTIME_TRACER_H
#define PRELOAD_RUNTIME_TRACER_H

#include <stdbool.h>

#include "litl.h"
#include "record/preload.h"

#pragma GCC visibility push(hidden)

struct dynamic;
struct route;

/* Any function may be null. They come in this order. */
struct tracer {
    const char *name;
    enum tracer_id id; /* the word of the setting `tracers` that starts it */

    /* Once, maybe inside the first call of a hook. Finds what its hooks call on, and must not
     * allocate. */
    void (*resolve)(void);
    /* With the settings read, even in a process that is left out of the trace: once, or for each
     * attachment. Adds what it needs to the description of the trace, which opens next. */
    void (*prepare)(struct preload *trace);

    /* In turn, any number of times, outside a guard, while other threads run its hooks. A tracer
     * that is stopped records nothing and passes every call on. */
    void (*start)(void);
    void (*stop)(void);
    unsigned stop_leaves_unseen; /* a bit for each unseen_cause that the trace must then admit */

    /* These three come whether it runs or not. The first is called in a guard, for each library. */
    void (*after_load)(const struct dynamic *module);
    void (*claim_route)(struct route *route); /* sets the handler, if the function is its own */
    void (*after_fork)(void);                 /* in the child */

    /* Outside a guard, maybe in a signal handler, after each reading of the resident memory. */
    void (*after_resident_reading)(uint64_t bytes, bool is_before_release);

    /* Around a call that is to change the whole process, such as setuid or unshare. A thread of
     * raw_thread.h would be left out of it, or make it fail. The caller may be a child of vfork. */
    void (*before_process_change)(void);
    void (*after_process_change)(void);

    /* In a signal handler, before the thread records a sample. False if it must not. */
    bool (*before_sample)(void);

    /* Outside a guard, when the thread is about to leave the frames between two stack pointers. One
     * longjmp may come in several steps, with a call of open_calls.h ending after each. */
    void (*before_jump)(uintptr_t from, uintptr_t target);

    /* For a span that may end inside calls that began after it. The first marks the thread's open
     * spans, and the second ends those that have begun since. One tracer at most has these. */
    const void *(*mark_spans)(void);
    void (*end_spans_since)(const void *mark);

    /* The caller may be a child of vfork. If the first gives true and the exec fails, the second
     * follows. */
    bool (*before_exec)(void);
    void (*after_failed_exec)(void);

    /* Maybe more than once. Without a caller, every destructor has run. */
    void (*before_exit)(const struct caller *caller);

    /* In a process that litl_record attaches to: after `start`, once the hooks are in place, and
     * before the trace closes. The second, and then `stop`, run on a thread of raw_thread.h. */
    void (*after_attach)(void);
    void (*before_detach)(void);

    /* Before the program installs a seccomp filter, which may kill it for a call that it does not
     * make itself. It comes whether the tracer runs or not, and maybe in a child of vfork. */
    void (*before_seccomp)(void);
};

/* Null stands for one whose library is not loaded. */
extern const struct tracer *tracers[];
extern const unsigned tracer_count;

#define TRACERS_CALL(function, ...)                         \
    for (unsigned each_ = 0; each_ < tracer_count; each_++) \
        if (tracers[each_] && tracers[each_]->function)     \
    tracers[each_]->function(__VA_ARGS__)

/* Starts those that the settings name. */
void tracers_start(void);

/* For an attachment, whose trace has closed by the time of the second. */
void tracers_add_mpi(const struct tracer *tracer);
void tracers_stop(void);

bool tracers_allow_sample(void);

/* Give the second what the first gave. */
unsigned tracers_before_exec(void);
void tracers_after_failed_exec(unsigned waiting);

/* Starts or stops a tracer, for one thread at a time and not from a signal handler. A forked child
 * inherits that; a new program does not. Gives 0, -ENOENT if there is no such tracer, or -ENODATA
 * if the process is not traced. No public interface. */
LITL_API int litl_private_switch_tracer_(const char *name, bool is_wanted);

#pragma GCC visibility pop

#endif
