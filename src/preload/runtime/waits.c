/* Tells the journal of children that a signal has killed, which only their parent learns. */
#include "config.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/runtime/children.h"
#include "preload/runtime/journal.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/runtime.h"

static _Atomic long largest_child = -1; /* in KiB; negative until the first wait */
static atomic_uint waiter_count;

void waits_after_fork(void)
{
    largest_child = 0;
    waiter_count = 0;
}

static long peak_of_children(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_CHILDREN, &usage) ? 0 : usage.ru_maxrss;
}

void waits_begin(void)
{
    if (journal_is_open() && largest_child < 0)
        largest_child = peak_of_children();
    waiter_count++;
}

/* The kernel counts a process's children in its peak. So that our own parent does not take a
 * child's for ours, the journal hears of each new largest one. */
static void note_reaped(long child, int signal, long peak)
{
    long largest = peak_of_children();
    bool has_grown = atomic_exchange(&largest_child, largest) < largest;

    if (has_grown)
        journal_write(&(struct journal_record){.type = JOURNAL_REAPED,
                                               .pid = (uint32_t)getpid(),
                                               .peak = (uint64_t)largest << 10},
                      "");
    if (!peak && has_grown && waiter_count == 1)
        peak = largest;
    if (signal)
        journal_write(&(struct journal_record){.type = JOURNAL_ENDED,
                                               .pid = (uint32_t)child,
                                               .parent = (uint32_t)getpid(),
                                               .number = (uint32_t)signal,
                                               .peak = (uint64_t)peak << 10},
                      "");
}

void waits_end(long child, int signal, long peak)
{
    if (child >= 0 && journal_is_open())
        note_reaped(child, signal, peak);
    waiter_count--;
}

static pid_t end_with_status(pid_t child, const int *status, const struct rusage *usage)
{
    bool has_ended = child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));

    waits_end(has_ended ? child : -1, has_ended && WIFSIGNALED(*status) ? WTERMSIG(*status) : 0,
              has_ended && usage ? usage->ru_maxrss : 0);
    return child;
}

#define OR_OWN(pointer) ((pointer) = (pointer) ? (pointer) : &own_##pointer)

LITL_API pid_t wait(int *status)
{
    int own_status;

    OR_OWN(status);
    waits_begin();
    return end_with_status(NEXT_OF(wait)(status), status, NULL);
}

LITL_API pid_t waitpid(pid_t pid, int *status, int flags)
{
    int own_status;

    OR_OWN(status);
    waits_begin();
    return end_with_status(NEXT_OF(waitpid)(pid, status, flags), status, NULL);
}

LITL_API pid_t wait3(int *status, int flags, struct rusage *usage)
{
    int own_status;
    struct rusage own_usage;

    OR_OWN(status), OR_OWN(usage);
    waits_begin();
    return end_with_status(NEXT_OF(wait3)(status, flags, usage), status, usage);
}

LITL_API pid_t wait4(pid_t pid, int *status, int flags, struct rusage *usage)
{
    int own_status;
    struct rusage own_usage;

    OR_OWN(status), OR_OWN(usage);
    waits_begin();
    return end_with_status(NEXT_OF(wait4)(pid, status, flags, usage), status, usage);
}

LITL_API int waitid(idtype_t type, id_t id, siginfo_t *info, int flags)
{
    siginfo_t own_info = {0};

    OR_OWN(info);
    waits_begin();
    int result = NEXT_OF(waitid)(type, id, info, flags);
    bool is_reaped = !result && !(flags & WNOWAIT) && info->si_pid;
    bool is_killed = is_reaped && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED);
    waits_end(is_killed || (is_reaped && info->si_code == CLD_EXITED) ? info->si_pid : -1,
              is_killed ? info->si_status : 0, 0);
    return result;
}

LITL_API int pclose(FILE *stream)
{
    waits_begin();
    int status = NEXT_OF(pclose)(stream);
    waits_end(status < 0 ? -1 : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, 0);
    return status;
}
