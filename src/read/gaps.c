/* Words a process's outcome. */
#include "config.h"

#include "read/gaps.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/path.h"

static const char *describe_unseen(struct trace_set *input, const struct unseen *unseen)
{
    static const char *const causes[] = {"some of it could not be recorded or written",
                                         [UNSEEN_PROGRAM] = "a program ran untraced",
                                         [UNSEEN_TRACE] = "a process's trace is missing",
                                         [UNSEEN_ALLOCATOR] = "some allocations were not recorded",
                                         [UNSEEN_MAPPINGS] = "some mappings were not recorded",
                                         [UNSEEN_CALLS] = "some calls were not recorded",
                                         [UNSEEN_RING] = "its ring was too small"};
    char text[UNSEEN_SUBJECT_MAX + 64];

    snprintf(text, sizeof text, "%s%s%s",
             causes[unseen->cause < COUNT_OF(causes) ? unseen->cause : 0],
             *unseen->subject ? ": " : "", unseen->subject);
    return trace_set_intern(input, text, strlen(text));
}

static bool list_unseen(struct process *process)
{
    static const char *const none[] = {NULL};
    struct outcome *outcome = &process->outcome;

    process->info.unseen = none;
    if (!outcome->unseen.count && process->header.flags & HEADER_UNSEEN &&
        !vec_push(&outcome->unseen, ((struct unseen){0, ""})))
        return false;
    if (!outcome->unseen.count)
        return true;
    const char **texts =
        trace_set_alloc(process->input, (outcome->unseen.count + 1) * sizeof *texts);
    if (!texts)
        return false;
    for (size_t i = 0; i < outcome->unseen.count; i++) {
        if (!(texts[i] = describe_unseen(process->input, &outcome->unseen.items[i])))
            return false;
        report_note(&process->input->report, "%s: the trace is incomplete: %s",
                    process->source->path, texts[i]);
    }
    process->info.unseen = texts;
    return true;
}

bool gaps_describe(struct process *process)
{
    litl_process_info_t *info = &process->info;

    if (!list_unseen(process) ||
        (info->ending == LITL_ENDING_RUNNING && !outcome_add_present(process)))
        return false;
    info->gaps =
        (info->lost ? LITL_GAP_LOST : 0) | (*info->unseen ? LITL_GAP_UNSEEN : 0) |
        (process->header.flags & (HEADER_INCOMPLETE | HEADER_TAIL_LOST) ? LITL_GAP_DAMAGED : 0);
    info->signal = (int)MIN(process->outcome.signal, INT32_MAX);
    info->peak_resident = process->outcome.peak_resident;
    if (info->signal && !gaps_is_routine_death(process))
        report_note(&process->input->report, "%s: process %" PRId64 " was killed by %s",
                    process->source->path, info->pid, gaps_signal_name(info->signal).text);
    return true;
}

bool gaps_keep_damage(struct trace_set *input, size_t first)
{
    char subject[UNSEEN_SUBJECT_MAX];
    struct process *keeper = NULL;

    for (size_t i = input->processes.count; i-- > first;) {
        struct process *process = input->processes.items[i];

        if (!process->is_intact)
            return true;
        keeper = process->legacy ? keeper : process;
    }
    if (!keeper)
        return true;
    snprintf(subject, sizeof subject, "%s was damaged", path_base(keeper->source->path));
    return outcome_add_unseen(keeper, UNSEEN_TRACE, subject);
}

/* A run's first process comes first, with the images that it went on to exec. */
bool gaps_is_routine_death(const struct process *process)
{
    const struct process *first = process;

    /* A pool of forked workers, such as Python's, ends them by SIGTERM. */
    bool is_dismissed = process->info.signal == SIGTERM && process->has_parent;

    if ((process->info.signal != SIGPIPE && !is_dismissed) || !process->run)
        return false;
    for (size_t i = process->index; i-- > 0;) {
        const struct process *each = process->input->processes.items[i];

        if (!each->run || strcmp(each->run, process->run) != 0)
            break;
        first = each;
    }
    return first->header.owner != process->header.owner;
}

struct signal_name gaps_signal_name(int signal)
{
#define NAMED(number) [number] = #number
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),   NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGVTALRM), NAMED(SIGSYS)};
    struct signal_name name;

    if ((size_t)signal < COUNT_OF(names) && names[signal])
        snprintf(name.text, sizeof name.text, "%s", names[signal]);
    else
        snprintf(name.text, sizeof name.text, "signal %d", signal);
    return name;
}

uint64_t gaps_time_to_end(const struct process *process, int64_t origin)
{
    bool is_own_clock = !process->has_start && process->outcome.end_time && process->start;
    int64_t start = is_own_clock ? process->start : origin;
    int64_t end = is_own_clock ? process->outcome.end_time : trace_set_exit_time(process);

    return end > start ? (uint64_t)end - (uint64_t)start : 0;
}

enum clock_order gaps_clock_order(const struct process *process)
{
    const char *clock = process->info.clock;

    if (!strcmp(clock, "none") || strstr(clock, "cputime"))
        return CLOCK_CANNOT_ORDER;
    return !strcmp(clock, "counter") || strstr(clock, "monotonic") ? CLOCK_ORDERS : CLOCK_MAY_ORDER;
}
