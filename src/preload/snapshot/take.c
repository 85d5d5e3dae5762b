/* Decides when a snapshot may be taken, and takes it: on a call, a signal or the exit. */
#include "config.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/thread_id.h"
#include "preload/runtime/allocator.h"
#include "preload/runtime/dynamic.h"
#include "preload/runtime/tracer.h"
#include "preload/snapshot/clear.h"
#include "preload/snapshot/roots_chunk.h"

#define MOVE_WAIT_NS 2000000000
#define HANDLER_WAIT_NS 20000000
#define RETRY_NANOSECONDS 2000000
#define RETRIES_MAX 200
#define SIGNAL_STACK_MIN ((size_t)24 << 10)

static atomic_bool is_running, is_expected;
static bool was_on_from_the_start; /* every recorded block has been cleared */
static pid_t owner; /* a child of vfork shares all of this, and must leave it alone */

static atomic_bool is_taking;
static atomic_uint move_count;
static THREAD_LOCAL volatile unsigned own_moves;
static THREAD_LOCAL volatile bool is_deferred; /* a signal came amid a move of this thread */
static uint32_t taken_count;

/* A snapshot waits for moves, and new ones wait for it. */
static void begin_move(void)
{
    int saved = errno;

    own_moves++;
    /* Sequentially consistent, as in take: one of the two sees the other. */
    for (move_count++; is_taking && own_moves == 1 && owner == getpid(); move_count++) {
        move_count--;
        threads_sleep(200000);
    }
    errno = saved;
}

static void end_move(void)
{
    move_count--;
    if (!--own_moves && is_deferred) {
        int saved = errno;

        is_deferred = false;
        raise((int)runtime.options.snapshot_signal);
        errno = saved;
    }
}

/* The stop signal would outlive an exec, and end the new program. */
static bool before_exec(void)
{
    if (!is_expected || owner != getpid())
        return false;
    begin_move();
    return true;
}

static bool wait_for_moves(int64_t most_ns)
{
    for (int64_t start = clock_now(); move_count > own_moves; threads_sleep(20000))
        if (clock_now() - start > most_ns)
            return false;
    return !own_moves;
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

/* The mark is stamped while nothing moves, so the events before it made exactly this heap. */
static int write_snapshot(const struct stopped_threads *stopped, enum snapshot_cause cause,
                          unsigned flags, litl_id_t mark, int64_t start)
{
    const uint64_t number = ++taken_count;
    struct scan *scan = runtime_pages(sizeof *scan);
    struct guard guard;
    int result = -ENOMEM;

    put_words(litl_gate_now_(), mark, RECORD_NAMED, &number, 1);
    if (scan && recorder.guard_enter(&guard)) {
        scan->number = taken_count;
        if (!(result = scan_find_areas(scan))) {
            scan_write_pointers(scan);
            result = roots_chunk_write(scan, stopped, cause, flags, clock_now() - start);
            scan_close(scan);
        }
        warn_of_running_threads(stopped);
        recorder.guard_leave(&guard);
    }
    runtime_free_pages(scan, sizeof *scan);
    return result ? result : (int)number;
}

/* Gives -EAGAIN, if `may_retry`, when this is a bad moment. */
static int take(const struct context *own, enum snapshot_cause cause, bool may_retry)
{
    litl_id_t mark = recorder.define_own(ROLE_SNAPSHOT);
    int cancel_state, result = -EAGAIN;
    struct stopped_threads stopped;
    sigset_t all, old;

    sigfillset(&all);
    /* Between tries, the thread that is taking one can stop this one. */
    for (pthread_sigmask(SIG_BLOCK, &all, &old); atomic_exchange(&is_taking, true);) {
        pthread_sigmask(SIG_SETMASK, &old, NULL);
        if (may_retry)
            return -EAGAIN;
        threads_sleep(1000000);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int64_t start = clock_now();
    bool has_no_moves = !own_moves && wait_for_moves(may_retry ? HANDLER_WAIT_NS : MOVE_WAIT_NS);
    if ((has_no_moves || !may_retry) && (result = threads_stop(&stopped, own) ? 0 : -ENOMEM) == 0) {
        result = write_snapshot(&stopped, cause,
                                (has_no_moves ? 0 : SNAPSHOT_AMID_REALLOC) |
                                    (was_on_from_the_start ? 0 : SNAPSHOT_UNCLEARED),
                                mark, start);
        threads_resume();
    }
    is_taking = false;
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return result;
}

static int take_if_possible(const struct context *own, enum snapshot_cause cause, bool may_retry)
{
    static atomic_bool given;
    struct guard guard;

    if (!is_running || !allocator.is_traced || !runtime_is_recording() || owner != getpid() ||
        litl_self_.busy == GUARD_BUSY)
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
        context_from_stack(&context, caller ? caller->sp : 0);
        recorder.guard_leave(&guard);
        result = take_if_possible(&context, cause, false);
    }
    errno = saved;
    return result;
}

/* From now on new bytes are cleared, and moves are counted. */
static void observe_blocks(void)
{
    static const struct block_observer observer = {snapshot_clear, begin_move, end_move};

    if (is_running && is_expected)
        allocator.observer = &observer;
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

    if (runtime.options.snapshots & CAUSE_EXIT && owner == getpid() &&
        atomic_exchange(&done_in, owner) != owner)
        take_from_stack(caller, CAUSE_EXIT);
}

/* The handler may have interrupted the allocator, whose lock another thread's realloc needs. It
 * must return for that to end, and a timer brings it back. */
static __attribute__((noinline)) void take_on_signal(int number, siginfo_t *info,
                                                     void *signal_context)
{
    static char tries[RETRIES_MAX + 1]; /* our timers point into it, and so carry their count */
    static struct signal_echo echo;
    size_t tried = info->si_code == SI_TIMER ? (uintptr_t)info->si_ptr - (uintptr_t)tries : 0;
    int timer = 0;
    struct context context;

    if (tried && tried <= RETRIES_MAX)
        syscall(SYS_timer_delete, info->si_timerid);
    else
        tried = 0;
    if (info->si_code == SI_USER && signal_is_echo(&echo, info->si_pid))
        return;
    context_from_signal(&context, signal_context);
    if (own_moves) {
        is_deferred = true;
    } else if (take_if_possible(&context, CAUSE_SIGNAL, tried < RETRIES_MAX) == -EAGAIN) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                                 .sigev_signo = number,
                                 .sigev_value.sival_ptr = &tries[tried + 1]};

        if (!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
            syscall(SYS_timer_settime, timer, 0, (long[]){0, 0, 0, RETRY_NANOSECONDS}, NULL);
        else
            take_if_possible(&context, CAUSE_SIGNAL, false);
    }
}

/* A goroutine's stack is too small for a snapshot, so the handler asks for the signal stack. Where
 * that is too small, as Rust's is, it stops asking and has the signal come again. */
static void on_signal(int number, siginfo_t *info, void *signal_context)
{
    static THREAD_LOCAL bool has_left_signal_stack;
    struct sigaction action;
    stack_t stack;
    int saved = errno;

    if (!has_left_signal_stack && !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK &&
        stack.ss_size < SIGNAL_STACK_MIN && !sigaction(number, NULL, &action) &&
        action.sa_sigaction == on_signal) {
        has_left_signal_stack = true;
        action.sa_flags &= ~SA_ONSTACK;
        sigaction(number, &action, NULL);
        syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id(), number, info);
    } else {
        take_on_signal(number, info, signal_context);
    }
    errno = saved;
}

static void after_fork(void)
{
    owner = getpid();
    is_taking = false;
    is_deferred = false;
    move_count = own_moves;
    taken_count = 0;
}

/* A process that is left out handles the signal too, since it may be sent to the whole group. */
static void prepare(struct preload *trace)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_RESTART | SA_SIGINFO | SA_ONSTACK};

    owner = getpid();
    trace->take_snapshot = take_on_call;
    roots_chunk_start();
    if (runtime.options.snapshots)
        expect_snapshots();
    if (runtime.options.snapshots & CAUSE_SIGNAL)
        sigaction((int)runtime.options.snapshot_signal, &action, NULL);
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
    .after_failed_exec = end_move,
    .before_exit = take_at_exit,
};
