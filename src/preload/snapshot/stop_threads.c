/* Finds the threads in /proc, and holds each in a signal handler. */
#include "config.h"

#include "preload/snapshot/stop_threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/filesystem.h"
#include "base/thread_id.h"
#include "preload/runtime/tracer.h"

/* Our own guards block signals too, and so does the C library as threads start and end, but not for
 * long. A thread that waits for a processor or a disk gets more time. */
#define SLEEP_WAIT_NS 100000000
#define CPU_WAIT_NS 50000000
#define LONGEST_WAIT_NS ((int64_t)3000000000)

/* A thread that was missed last time most likely blocks signals for good, as MPI's helpers do. */
#define SECOND_WAIT_NS 2000000
#define MISSED_MAX 1024

enum { FUTEX_WAIT_HERE = 128, FUTEX_WAKE_HERE = 129 };

/* Never freed, since a thread that was given up on may still answer. */
static struct stopped_thread *threads;
static _Atomic size_t thread_count;
static atomic_uint resumptions;
static int stop_signal;
static struct sigaction programs_action;
static bool may_be_pending, is_repeating_calls;
static pid_t missed[MISSED_MAX];
static size_t missed_count;

void threads_sleep(long nanoseconds)
{
    syscall(SYS_nanosleep, &(long[]){0, nanoseconds}, NULL);
}

static void on_stop(int number, siginfo_t *info, void *signal_context)
{
    int saved = errno;
    pid_t tid = (pid_t)thread_id();

    (void)number, (void)info;
    for (size_t i = 0; i < thread_count; i++) {
        enum stop_state asked = THREAD_ASKED;

        if (threads[i].tid != tid ||
            !atomic_compare_exchange_strong(&threads[i].stop_state, &asked, THREAD_STOPPING))
            continue;
        context_from_signal(&threads[i].context, signal_context);
        long call =
            is_repeating_calls && blocked_call_is_cut_short(&threads[i].call, signal_context)
                ? threads[i].call.number
                : -1;
        unsigned round = resumptions;
        threads[i].stop_state = THREAD_STOPPED;
        while (resumptions == round)
            syscall(SYS_futex, &resumptions, FUTEX_WAIT_HERE, round, NULL);
        if (call >= 0)
            blocked_call_repeat(call, signal_context);
        break;
    }
    errno = saved;
}

/* The highest real-time signal that the program has left alone. */
static void claim_signal(void)
{
    /* A goroutine's or a fibre's stack may be too small for the signal's frame. */
    struct sigaction ours = {.sa_sigaction = on_stop,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

    sigfillset(&ours.sa_mask);
    for (int number = SIGRTMAX; !stop_signal && number >= SIGRTMIN; number--)
        if (!sigaction(number, NULL, &programs_action) && programs_action.sa_handler == SIG_DFL &&
            !sigaction(number, &ours, NULL))
            stop_signal = number;
}

/* Ignoring a signal discards it where it is still pending. */
static void release_signal(void)
{
    struct sigaction now;

    if (stop_signal && !sigaction(stop_signal, NULL, &now) && now.sa_sigaction == on_stop) {
        if (may_be_pending)
            sigaction(stop_signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(stop_signal, &programs_action, NULL);
    }
    stop_signal = 0;
    may_be_pending = false;
}

static int64_t cpu_time_of(pid_t tid)
{
    const unsigned of_one_thread = 6;

    return clock_read((clockid_t)(~(unsigned)tid << 3 | of_one_thread));
}

static char text[8192];

static bool read_task_file(pid_t tid, const char *name)
{
    snprintf(text, sizeof text, "/proc/self/task/%ld/%s", (long)tid, name);
    return filesystem_read_text(text, text, sizeof text);
}

static bool was_missed(pid_t tid)
{
    for (size_t i = 0; i < missed_count; i++)
        if (missed[i] == tid)
            return true;
    return false;
}

static void remember_missed(void)
{
    missed_count = 0;
    for (size_t i = 0; i < thread_count && missed_count < MISSED_MAX; i++)
        if (threads[i].stop_state == THREAD_MISSED)
            missed[missed_count++] = threads[i].tid;
}

static void list_new_threads(struct stopped_threads *stopped)
{
    int fd = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(8) static char entries[8192];

    stopped->is_cut |= fd < 0;
    for (long size; fd >= 0 && (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            pid_t tid = (pid_t)strtol(((struct dirent64 *)(entries + at))->d_name, NULL, 10);
            size_t known = 0;

            while (known < thread_count && threads[known].tid != tid)
                known++;
            if (!tid || known < thread_count || (stopped->is_cut |= known == STOP_MAX_THREADS))
                continue;
            threads[known].tid = tid;
            threads[known].first_seen = clock_now();
            threads[known].first_cpu_time = cpu_time_of(tid);
            threads[known].was_missed = was_missed(tid);
            threads[known].stop_state = THREAD_NEW;
            thread_count = known + 1;
        }
    if (fd >= 0)
        close(fd);
}

static bool read_call(pid_t tid, struct blocked_call *call)
{
    return read_task_file(tid, "syscall") && blocked_call_parse(call, text);
}

static void read_without_stopping(struct stopped_thread *thread)
{
    struct context *context = &thread->context;
    struct blocked_call call;

    context->stack_pointer = context->handle = context->register_count = 0;
    if (!read_call(thread->tid, &call))
        return;
    memcpy(context->registers, call.arguments, sizeof call.arguments);
    context->register_count = BLOCKED_CALL_ARGUMENTS;
    context->stack_pointer = call.stack_pointer;
}

/* Gives the letter of its state. One that blocks the signal, or waits for signals, might take it
 * for a message of its own. */
static char read_state(pid_t tid, bool *takes_signal, struct blocked_call *call)
{
    const char *line;

    if (!read_task_file(tid, "status") || !(line = strstr(text, "\nState:\t")))
        return 'X';
    char state = line[strlen("\nState:\t")];
    *takes_signal =
        stop_signal && (line = strstr(text, "\nSigBlk:")) &&
        !(strtoull(line + strlen("\nSigBlk:"), NULL, 16) >> (stop_signal - 1) % 64 & 1) &&
        !(read_call(tid, call) && call->number == SYS_rt_sigtimedwait);
    return state;
}

/* False while it may yet stop. A sleeper may be waiting for a lock whose owner is held up, so its
 * time counts from when any thread last was. */
static bool try_to_stop(struct stopped_thread *thread, int64_t start, int64_t *last_held_up)
{
    enum stop_state stop_state = thread->stop_state;
    bool takes_signal = false;

    if (stop_state > THREAD_ASKED)
        return stop_state != THREAD_STOPPING;
    struct blocked_call call = thread->call;
    char state = read_state(thread->tid, &takes_signal, &call);
    int64_t now = clock_now();
    if (state == 'Z' || state == 'X')
        return atomic_compare_exchange_strong(&thread->stop_state, &stop_state, THREAD_GONE);
    if (stop_state == THREAD_NEW && takes_signal) {
        thread->call = call;
        thread->stop_state = THREAD_ASKED;
        *last_held_up = now;
        syscall(SYS_tgkill, getpid(), thread->tid, stop_signal);
        return false;
    }
    bool is_hopeless = thread->was_missed && stop_state == THREAD_NEW;
    bool is_busy = cpu_time_of(thread->tid) - thread->first_cpu_time >
                   (is_hopeless ? SECOND_WAIT_NS : CPU_WAIT_NS);
    if (!is_busy && (state == 'R' || state == 'D'))
        *last_held_up = now;
    if ((!is_busy && now - start < LONGEST_WAIT_NS &&
         now - MAX(*last_held_up, thread->first_seen) <
             (is_hopeless ? SECOND_WAIT_NS : SLEEP_WAIT_NS)) ||
        !atomic_compare_exchange_strong(&thread->stop_state, &stop_state, THREAD_MISSED))
        return false;
    may_be_pending |= stop_state == THREAD_ASKED;
    read_without_stopping(thread);
    return true;
}

bool threads_stop(struct stopped_threads *stopped, const struct context *own, bool repeats_calls)
{
    int64_t start = clock_now(), last_held_up = start;

    if (!threads && !(threads = runtime_pages(STOP_MAX_THREADS * sizeof *threads)))
        return false;
    /* The recorder's own threads take no signal, and could write into the middle of a snapshot. */
    TRACERS_CALL(before_process_change, );
    *stopped = (struct stopped_threads){.threads = threads};
    threads->tid = (pid_t)thread_id();
    threads->stop_state = THREAD_STOPPED;
    threads->context = *own;
    thread_count = 1;
    is_repeating_calls = repeats_calls;
    /* Threads may start others until they stop, so the list is read until it stays the same. */
    for (bool is_settled = false;;) {
        size_t known = thread_count;
        int64_t waited = clock_now() - start;

        if (waited < LONGEST_WAIT_NS)
            list_new_threads(stopped);
        if (thread_count == known && (is_settled || known == 1))
            break;
        claim_signal();
        is_settled = true;
        for (size_t i = 1; i < thread_count; i++)
            is_settled &= try_to_stop(&threads[i], start, &last_held_up);
        if (!is_settled)
            threads_sleep(waited < 2000000 ? 50000 : 1000000);
    }
    remember_missed();
    stopped->count = thread_count;
    return true;
}

void threads_resume(void)
{
    release_signal();
    thread_count = 0;
    resumptions++;
    syscall(SYS_futex, &resumptions, FUTEX_WAKE_HERE, INT_MAX);
    TRACERS_CALL(after_process_change, );
}
