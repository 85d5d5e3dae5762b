/* Starts the trace and the tracers, and follows the process through forks to its exit. */
#include "config.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parse.h"
#include "preload/runtime/allocator.h"
#include "preload/runtime/attachment.h"
#include "preload/runtime/bind.h"
#include "preload/runtime/children.h"
#include "preload/runtime/journal.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/toggle.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/unseen.h"
#include "preload/runtime/user_signals.h"
#include "preload/unwind/stack.h"

static bool is_forked_from_threads;

/* Nothing here allocates. */
static void resolve(void)
{
    runtime.is_late = lookup_is_late();
    allocator_resolve();
    runtime.loader = lookup_code_of(libc_loader_address());
    runtime.recorder_code = lookup_range_of((uintptr_t)recorder.start);
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34
    runtime.thread_library = lookup_range_of((uintptr_t)lookup_next("pthread_getattr_np"));
#endif
    runtime.real_exit = (uintptr_t)lookup_next("exit");
    TRACERS_CALL(resolve, );
}

static void complain(const struct option_rule *rule, const char *text)
{
    static atomic_bool given[OPTION_COUNT];

    recorder.warn_once(&given[rule - option_rules], "%s=\"%.100s\" is not %s; using the default",
                       rule->variable, text, rule->expected);
}

/* After an exec, the first process is still the first. */
static bool is_child(void)
{
    const char *first = getenv(FIRST_PID_VARIABLE);
    uint64_t pid;

    return first && parse_number(first, &pid) && pid != (uint64_t)getpid();
}

/* The tracers' memory is no part of the program's peak. */
static void before_exit(const struct caller *caller)
{
    unseen_finish();
    resident_note_peak(true);
    TRACERS_CALL(before_exit, caller);
}

void runtime_note_exit(const struct caller *caller)
{
    if (runtime.is_late) {
        attachment_before_exit(caller);
    } else if (runtime_is_tracing()) {
        before_exit(caller);
        recorder.note_exit();
    }
}

/* Added before the program's handlers, it runs after them. */
static void after_quick_exit(void)
{
    runtime_note_exit(&CALLER());
}

static void begin(void)
{
    struct options *options = &runtime.options;
    struct guard guard;

    options_read(options, NULL);
    runtime.is_under_record = getenv(RECORD_FOLDER_VARIABLE);
    struct preload trace = {.tracers = (unsigned)options->tracers,
                            .event_stack =
                                options->event_stacks && options->depth ? stack_of : NULL,
                            .before_exit = before_exit,
                            .note_failure = journal_note_failure,
                            .is_child = is_child(),
                            .stops_at_fork = !options->children};
    bool is_recorded = options->children || !trace.is_child;
    children_start(is_recorded);
    toggle_start();
    TRACERS_CALL(prepare, &trace);
    if (!is_recorded) {
        user_signals_start(false);
        return;
    }
    stack_start();
    trace.starts_paused = toggle_starts_paused();
    recorder.start(&trace);
    if (recorder.guard_enter(&guard)) {
        options_read(options, complain);
        modules_start();
        resident_open();
        recorder.guard_leave(&guard);
    }
    runtime.state = RUNTIME_TRACING;
    tracers_start();
    user_signals_start(true);
}

/* A program's .preinit_array runs before the C library sets `environ`, to what follows the
 * arguments on the first stack. */
static bool has_environment(void)
{
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))
    extern void *__libc_stack_end;

    if (!environ && !*program_invocation_name)
        environ = (char **)__libc_stack_end + *(const uintptr_t *)__libc_stack_end + 2;
#endif
    return environ;
}

bool runtime_start(void)
{
    int saved = errno;

    if (runtime.state == RUNTIME_UNTOUCHED) {
        runtime.state = RUNTIME_RESOLVING;
        resolve();
        runtime.state = runtime.is_late ? RUNTIME_IDLE : RUNTIME_RESOLVED;
    }
    if (runtime.state == RUNTIME_RESOLVED && litl_self_.busy != GUARD_BUSY && has_environment()) {
        runtime.state = RUNTIME_IDLE;
        begin();
        bind_start();
        unseen_start();
    }
    errno = saved;
    return runtime.state != RUNTIME_RESOLVING;
}

LITL_API int __register_atfork(void (*before)(void), void (*in_parent)(void),
                               void (*in_child)(void), void *module);

/* This is pthread_atfork. Past 48 handlers it allocates while holding a lock that starting needs,
 * so we start before that; but not at once, since allocators call it while they start. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *module)
{
    static __typeof__(__register_atfork) *next;
    static unsigned early_calls;

    if (!next)
        *(void **)&next = lookup_next("__register_atfork");
    if (runtime.state < RUNTIME_IDLE && ++early_calls > 16)
        runtime_start();
    return next(before, in_parent, in_child, module);
}

static void after_fork(void)
{
    is_forked_from_threads |= HAS_THREADS;
    resident_after_fork();
    if (runtime.is_late)
        attachment_after_fork();
    waits_after_fork();
    TRACERS_CALL(after_fork, );
}

void runtime_watch_forks(void)
{
#ifdef __GLIBC__
    pthread_atfork(NULL, NULL, after_fork);
#else
    /* musl allocates for the handler, and that block is not the program's. */
    struct guard guard;
    bool is_guarded = recorder.guard_enter(&guard);

    pthread_atfork(NULL, NULL, after_fork);
    if (is_guarded)
        recorder.guard_leave(&guard);
#endif
}

__attribute__((constructor)) static void on_load(void)
{
    if (!lookup_is_late())
        runtime_watch_forks();
    runtime_start();
    if (runtime_is_tracing()) {
        children_mark_first_process();
        at_quick_exit(after_quick_exit);
        resident_note(true);
    }
}

__attribute__((destructor)) static void on_unload(void)
{
    if (runtime_is_tracing() && !runtime.is_late) {
        /* In a forked child, a thread that is gone may hold the loader's lock. */
        if (!is_forked_from_threads)
            bind_finish();
        resident_note(true);
        stack_report_check();
    }
}

static _Noreturn void leave(void (*next)(int), int status, const struct caller *caller)
{
    runtime_note_exit(caller);
    for (;;)
        next(status);
}

LITL_API void _exit(int status)
{
    leave(NEXT(void (*)(int), "_exit"), status, &CALLER());
}

LITL_API void _Exit(int status)
{
    leave(NEXT(void (*)(int), "_Exit"), status, &CALLER());
}
