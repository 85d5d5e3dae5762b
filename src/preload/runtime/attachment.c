/* Starts the runtime in a running process, and has a thread stop it once litl_record lets go. */
#include "config.h"

#include "preload/runtime/attachment.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread_id.h"
#include "preload/runtime/allocator.h"
#include "preload/runtime/bind.h"
#include "preload/runtime/got_undo.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/raw_thread.h"
#include "preload/runtime/resident.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/stack.h"
#include "record/attached.h"

#define attached litl_private_attached_

static _Atomic pid_t attached_pid; /* 0 between attachments */
static struct attach_request *request;
static atomic_uint ending; /* an attach_state, once the program has given a reason */
static struct raw_thread watcher;

static bool is_wanted(const struct attach_request *asked)
{
    return asked->wanted.word & ATTACH_OWNER_MASK;
}

/* No event can follow the first step, so none is recorded without those that lead up to it. */
static void take_back(bool process_goes_on)
{
    attached.stop(process_goes_on);
    runtime.state = RUNTIME_IDLE;
    tracers_stop();
    bind_stop_late();
    got_undo_all();
    resident_close();
    attached.use_settings(NULL);
}

static void watch(void)
{
    struct attach_request *own = request;

    own->watcher = thread_id();
    own->state = ATTACH_RECORDING;
    for (unsigned seen; (seen = own->wanted.word) & ATTACH_OWNER_MASK && !ending;)
        if (atomic_compare_exchange_strong(&own->wanted.word, &seen, seen | ATTACH_HAS_WAITERS))
            shared_word_wait(&own->wanted.word, seen | ATTACH_HAS_WAITERS, 1000);
    unsigned reason = ending ? ending : ATTACH_DETACHED;

    TRACERS_CALL(before_detach, );
    take_back(reason != ATTACH_EXITED);
    own->state = reason;
    syscall(SYS_munmap, own, sizeof *own);
    attached_pid = 0;
}

void attachment_end(enum attach_state reason)
{
    int saved = errno;

    if (attached_pid != getpid())
        return;
    atomic_compare_exchange_strong(&ending, &(unsigned){0}, reason);
    while (!raw_thread_await_end(&watcher, 0)) {
        shared_word_wake(&request->wanted.word);
        raw_thread_await_end(&watcher, 10);
    }
    errno = saved;
}

/* The child has no watcher, and is not recorded. */
void attachment_after_fork(void)
{
    int saved = errno;

    watcher.tid = 0;
    got_undo_after_fork();
    if (atomic_exchange(&attached_pid, 0))
        take_back(true);
    errno = saved;
}

bool attachment_caller_continues_sleep(void)
{
    return request->caller_continues_sleep;
}

static void give_way(void)
{
    attachment_end(ATTACH_STARTED_OWN_TRACE);
}

void attachment_before_exit(const struct caller *caller)
{
    if (attached_pid != getpid())
        return;
    resident_note_peak(true);
    TRACERS_CALL(before_exit, caller);
    attachment_end(ATTACH_EXITED);
}

/* Its calls to it are direct, or even inlined, so no GOT has them. */
static void check_own_malloc(void)
{
    static atomic_bool given;
    const struct located owner = lookup_address((uintptr_t)allocator.next.malloc);

    if (runtime.options.tracers >> TRACER_MALLOC & 1 && !owner.index)
        unseen_note(&given, UNSEEN_ALLOCATOR, owner.path, "has its own", "malloc");
}

static int start_trace(void)
{
    static char settings[ATTACH_SETTINGS_SIZE];

    attached.use_settings(memcpy(settings, request->settings, sizeof settings));
    options_read_from(&runtime.options, attached.setting, NULL);
    struct preload trace = {.tracers = (unsigned)runtime.options.tracers,
                            .before_exit = attachment_before_exit,
                            .stops_at_fork = true,
                            .is_attached = true};
    TRACERS_CALL(prepare, &trace);
    trace.take_snapshot = NULL; /* it would know only the newer blocks */
    stack_start();
    return attached.start(&trace, give_way);
}

/* The trace opens once all hooks are in place, or it would have blocks and miss their frees. */
static void start_tracers(void)
{
    struct guard guard;

    runtime.state = RUNTIME_TRACING;
    hooks_forget();
    got_undo_start();
    attachment_add_hooks();
    tracers_start();
    if (recorder.guard_enter(&guard)) {
        modules_start_again();
        resident_open();
        bind_start_late();
        recorder.guard_leave(&guard);
    }
    check_own_malloc();
    TRACERS_CALL(after_attach, );
    attached.open();
    resident_note(true);
}

static const char *start_recording(void)
{
    static char text[160];
    static bool watches_forks;
    int result = start_trace();

    if (result) {
        attached.use_settings(NULL);
        snprintf(text, sizeof text, "it cannot write the trace: %s", strerror(-result));
        return result == -EALREADY ? "it records a trace of its own, through litl_start" : text;
    }
    /* After the recorder's own handler, which parts the child from the parent's files. */
    if (!watches_forks)
        runtime_watch_forks();
    watches_forks = true;
    start_tracers();
    if (!(result = raw_thread_start(&watcher, watch)))
        return NULL;
    TRACERS_CALL(before_detach, );
    take_back(true);
    snprintf(text, sizeof text, "it cannot start a thread: %s", strerror(result));
    return text;
}

static const char *start(struct attach_request *asked, const struct tracer *mpi)
{
    if (!runtime.is_late)
        return ATTACH_IS_PRELOADED;
    if (!is_wanted(asked))
        return "litl_record has given up";
    if (attached_pid && attached_pid != getpid())
        attachment_after_fork(); /* one that ran no handlers */
    if (!atomic_compare_exchange_strong(&attached_pid, &(pid_t){0}, getpid()))
        return ATTACH_IS_TAKEN;
    while (!raw_thread_await_end(&watcher, 0))
        sched_yield();
    request = asked;
    ending = 0;
    if (mpi)
        tracers_add_mpi(mpi);
    const char *refusal = start_recording();
    if (refusal)
        attached_pid = 0;
    return refusal;
}

const struct attachment_entries litl_private_attachment_ = {start, bind_take_new};
