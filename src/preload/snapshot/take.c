/* Decides when a snapshot may be taken, and takes it: on a call, a signal, a peak or the exit. */
#include "config.h"

#include "preload/snapshot/take.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/counter.h"
#include "preload/runtime/allocator.h"
#include "preload/runtime/dynamic.h"
#include "preload/runtime/tracer.h"
#include "preload/snapshot/clear.h"
#include "preload/snapshot/moves.h"
#include "preload/snapshot/peak.h"
#include "preload/snapshot/roots_chunk.h"
#include "preload/snapshot/spare_stack.h"

#define MOVE_WAIT_NS 2000000000
#define HANDLER_WAIT_NS 20000000

static atomic_bool is_running, is_expected;
static bool was_on_from_the_start; /* every recorded block has been cleared */
static uint32_t taken_count;

/* The stop signal would outlive an exec, and end the new program. */
static bool before_exec(void)
{
    if (!is_expected || snapshot_owner != getpid())
        return false;
    moves_begin();
    return true;
}

static void warn_of_running_threads(const struct stopped_threads *stopped)
{
    static atomic_bool given;

    for (size_t i = 0; i < stopped->count; i++)
        if (stopped->threads[i].stop_state == THREAD_MISSED)
            recorder.warn_once(&given,
                               "thread %ld could not be stopped for a snapshot (it may block "
                               "signals); what it changes meanwhile may look lost",
                               (long)stopped->threads[i].tid);
}

struct attempt {
    const struct context *own;
    enum snapshot_cause cause;
    bool may_retry;
    litl_id_t mark;
    size_t bytes_read;
    int result;
};

/* The mark is stamped while nothing moves, so the events before it made exactly this heap. */
static int write_snapshot(struct attempt *attempt, const struct stopped_threads *stopped,
                          unsigned flags, int64_t start)
{
    const uint64_t number = ++taken_count;
    struct scan *scan = runtime_pages(sizeof *scan);
    struct guard guard;
    int result = -ENOMEM;

    put_words(litl_gate_now_(), attempt->mark, RECORD_NAMED, &number, 1);
    if (scan && recorder.guard_enter(&guard)) {
        scan->number = taken_count;
        if (!(result = scan_find_areas(scan))) {
            scan_write_pointers(scan);
            result = roots_chunk_write(scan, stopped, attempt->cause, flags, clock_now() - start);
            attempt->bytes_read = scan->bytes_read;
            scan_close(scan);
        }
        warn_of_running_threads(stopped);
        recorder.guard_leave(&guard);
    }
    runtime_free_pages(scan, sizeof *scan);
    return result ? result : (int)number;
}

static bool is_of_peak(enum snapshot_cause cause)
{
    return cause & (CAUSE_PEAK | CAUSE_GROWTH);
}

static void stop_and_write(void *context)
{
    struct attempt *attempt = context;
    struct stopped_threads stopped;
    int64_t start = clock_now();
    bool has_no_moves = moves_wait(attempt->may_retry ? HANDLER_WAIT_NS : MOVE_WAIT_NS);
    unsigned flags = (has_no_moves ? 0 : SNAPSHOT_AMID_REALLOC) |
                     (was_on_from_the_start ? 0 : SNAPSHOT_UNCLEARED);

    if (!has_no_moves && attempt->may_retry)
        return;
    /* A repeated call's timeout may start again, so snapshots without end could keep it from
     * expiring. */
    bool has_stopped =
        threads_stop(&stopped, attempt->own, !(attempt->cause & (CAUSE_CALL | CAUSE_SIGNAL)));
    attempt->result = has_stopped ? write_snapshot(attempt, &stopped, flags, start) : -ENOMEM;
    if (is_of_peak(attempt->cause))
        peak_raise(attempt->cause, attempt->bytes_read);
    if (has_stopped)
        threads_resume();
}

/* Gives -EAGAIN, if `may_retry`, when this is a bad moment; and 0 if another thread's will do. */
static int take(const struct context *own, enum snapshot_cause cause, bool may_retry)
{
    struct attempt attempt = {own, cause, may_retry, recorder.define_own(ROLE_SNAPSHOT),
                              .result = -EAGAIN};
    int cancel_state;
    sigset_t all, old;

    sigfillset(&all);
    /* Between tries, the thread that is taking one can stop this one. */
    for (pthread_sigmask(SIG_BLOCK, &all, &old); atomic_exchange(&snapshot_is_being_taken, true);) {
        pthread_sigmask(SIG_SETMASK, &old, NULL);
        if (may_retry)
            return -EAGAIN;
        threads_sleep(1000000);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (!is_of_peak(cause))
        stop_and_write(&attempt);
    else if (peak_is_due(cause))
        spare_stack_run(stop_and_write, &attempt);
    else
        attempt.result = 0;
    snapshot_is_being_taken = false;
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return attempt.result;
}

static bool is_possible(void)
{
    return is_running && allocator.is_traced && runtime_is_recording() &&
           litl_self_.busy != GUARD_BUSY && snapshot_owner == getpid();
}

int snapshot_take(const struct context *own, enum snapshot_cause cause, bool may_retry)
{
    static atomic_bool given;
    struct guard guard;

    if (!is_possible())
        return -ENODATA;
    int result = runtime.options.sample ? -ENOTSUP : take(own, cause, may_retry);
    if (result < 0 && result != -EAGAIN && recorder.guard_enter(&guard)) {
        recorder.warn_once(&given, "took no snapshot: %s",
                           result == -ENOTSUP  ? "it needs every block, and this run is sampled"
                           : result == -ENOMEM ? "there is no memory for it"
                           : result == -EIO    ? "the trace cannot be written"
                                               : "/proc cannot be read");
        recorder.guard_leave(&guard);
    }
    return result;
}

static __attribute__((noinline)) int take_from_stack(const struct caller *caller,
                                                     enum snapshot_cause cause)
{
    struct context context;
    struct guard guard;
    int saved = errno, result = -EDEADLK;

    __builtin_unwind_init();
    if (recorder.guard_enter(&guard)) {
        context_from_stack(&context, caller ? caller->sp : 0, &context + 1);
        recorder.guard_leave(&guard);
        result = snapshot_take(&context, cause, false);
    }
    errno = saved;
    return result;
}

/* The loader may be amid a change to the modules or to a thread's storage. A busy thread is in a
 * handler that has interrupted a probe. The context is too large for what may be a small stack. */
__attribute__((noinline)) bool snapshot_take_in_hook(enum snapshot_cause cause, const void *block,
                                                     const struct caller *caller)
{
    struct guard guard;

    __builtin_unwind_init();
    if (litl_self_.busy || moves_has_own() || range_has(runtime.loader, caller->pc) ||
        !is_possible())
        return false;
    int saved = errno, result = -ENOMEM;
    struct context *context = runtime_pages(sizeof *context);
    if (context && recorder.guard_enter(&guard)) {
        context_from_stack(context, caller->sp, &guard);
        context->registers[context->register_count++] = (uintptr_t)block;
        recorder.guard_leave(&guard);
        result = snapshot_take(context, cause, false);
    }
    runtime_free_pages(context, sizeof *context);
    errno = saved;
    return result >= 0;
}

static bool follows_peak(void)
{
    return runtime.options.snapshots & CAUSE_PEAK;
}

/* From now on new bytes are cleared, and moves are counted. */
static void observe_blocks(void)
{
    static const struct block_observer plain = {snapshot_clear, moves_begin, moves_end, NULL},
                                       sizing = {snapshot_clear, moves_begin, moves_end,
                                                 peak_resize};

    if (is_running && is_expected)
        allocator.observer = follows_peak() ? &sizing : &plain;
}

static void expect_snapshots(void)
{
    if (runtime.options.sample)
        return;
    if (!is_expected)
        context_start();
    /* The modules that a program starts with are looked at before its first block is recorded. */
    was_on_from_the_start |= !runtime_is_tracing();
    is_expected = true;
    observe_blocks();
}

static int take_on_call(const struct caller *caller)
{
    expect_snapshots();
    return take_from_stack(caller, CAUSE_CALL);
}

static void take_at_exit(const struct caller *caller)
{
    static _Atomic pid_t done_in;

    if (snapshot_owner != getpid() || atomic_exchange(&done_in, snapshot_owner) == snapshot_owner)
        return;
    if (runtime.options.snapshots & CAUSE_EXIT)
        take_from_stack(caller, CAUSE_EXIT);
    else if (follows_peak() && peak_is_due_at_exit())
        take_from_stack(caller, CAUSE_PEAK);
}

static void after_fork(void)
{
    moves_after_fork();
    if (follows_peak())
        peak_after_fork();
    taken_count = 0;
}

/* A process that is left out handles the signal too, since it may be sent to the whole group. */
static void prepare(struct preload *trace)
{
    snapshot_owner = getpid();
    trace->take_snapshot = take_on_call;
    roots_chunk_start();
    if (follows_peak())
        peak_start();
    if (runtime.options.snapshots)
        expect_snapshots();
    if (runtime.options.snapshots & CAUSE_SIGNAL)
        snapshot_handle_signal();
}

static void start(void)
{
    is_running = true;
    observe_blocks();
}

static void stop(void)
{
    is_running = was_on_from_the_start = false;
    allocator.observer = NULL;
}

static void after_load(const struct dynamic *module)
{
    if (!runtime.options.sample && !is_expected && dynamic_imports(module, "litl_snapshot"))
        expect_snapshots();
}

const struct tracer snapshot_tracer = {
    .name = "snapshot",
    .id = TRACER_MALLOC,
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .after_load = after_load,
    .after_fork = after_fork,
    .before_exec = before_exec,
    .after_failed_exec = moves_end,
    .before_exit = take_at_exit,
};
