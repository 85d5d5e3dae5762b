/* What went wrong in a run: signals, failed allocations, and how much memory it held. */
#include "config.h"

#include <stdio.h>

#include "utils/litl_heap/heap_command.h"

#define DEATHS_LISTED 1024
#define DEATHS_TOLD 3
#define FAILURES_SHOWN 3
#define FAILURES_LISTED 100
#define FAILURE_DEPTH 6

struct death {
    const struct process_heap *process_heap;
    uint64_t elapsed;
};

struct deaths {
    VEC(struct death) list;
};

static int compare_deaths(const void *a, const void *b)
{
    const struct death *first = a, *second = b;
    int order = larger_first(second->elapsed, first->elapsed);

    return order ? order
                 : larger_first(second->process_heap->process->index,
                                first->process_heap->process->index);
}

static struct deaths find_deaths(const struct heap_analysis *analysis, bool with_routine)
{
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    struct deaths deaths = {0};

    for (size_t i = 0; i < live_heap->by_end.count; i++) {
        const struct process_heap *process_heap = live_heap->by_end.items[i];

        if (process_heap->process->info.signal &&
            (with_routine || !gaps_is_routine_death(process_heap->process)))
            must_push(&deaths.list,
                      (struct death){process_heap, gaps_time_to_end(process_heap->process,
                                                                    analysis->whole.origin)});
    }
    vec_sort(&deaths.list, compare_deaths);
    return deaths;
}

void command_deaths(const struct heap_analysis *analysis, struct view *view)
{
    struct deaths deaths = find_deaths(analysis, true);

    view_number(view, "death_count", UNIT_COUNT, deaths.list.count);
    view_begin(view, "deaths", '[');
    for (size_t i = 0; i < MIN(deaths.list.count, DEATHS_LISTED); i++) {
        const struct death *death = &deaths.list.items[i];
        const litl_process_info_t *info = &death->process_heap->process->info;

        view_begin(view, NULL, '{');
        view_string(view, "name", process_phrase(death->process_heap->process).text);
        if (info->rank >= 0)
            view_number(view, "rank", UNIT_COUNT, (uint64_t)info->rank);
        view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)info->pid);
        view_number(view, "signal", UNIT_COUNT, (uint64_t)info->signal);
        view_string(view, "signal_name", gaps_signal_name(info->signal).text);
        view_number(view, "time_ns", UNIT_TIME, death->elapsed);
        view_number(view, "peak_resident_bytes", UNIT_BYTES,
                    space_peak_resident(death->process_heap, INT64_MAX));
        view_end(view, '}');
    }
    view_end(view, ']');
    free(deaths.list.items);
}

static void tell_of_death(struct notes *alerts, const struct death *death)
{
    const struct process *process = death->process_heap->process;
    uint64_t resident = space_peak_resident(death->process_heap, INT64_MAX);
    char who[400], memory[100] = "";

    if (process->info.rank >= 0)
        snprintf(who, sizeof who, "%s (pid %lld on %.64s)", process_phrase(process).text,
                 (long long)process->info.pid, process->info.host);
    else
        snprintf(who, sizeof who, "%s", process_phrase(process).text);
    if (resident)
        snprintf(memory, sizeof memory, "; its resident memory peaked at %s%s",
                 process->info.peak_resident ? "" : "no less than ", BYTES(resident));
    notes_add(alerts, "%s was killed by %s after %s%s.", who,
              gaps_signal_name(process->info.signal).text, TIME(death->elapsed), memory);
}

/* A launcher kills the other ranks once one has died, so the earliest say why. */
static void tell_of_deaths(struct notes *alerts, const struct heap_analysis *analysis)
{
    struct deaths deaths = find_deaths(analysis, false);
    size_t count = deaths.list.count;

    for (size_t i = 0; i < MIN(count, DEATHS_TOLD); i++)
        tell_of_death(alerts, &deaths.list.items[i]);
    if (count > DEATHS_TOLD)
        notes_add(alerts, "%s more %s killed later; litl_print --summary lists them.",
                  COUNT(count - DEATHS_TOLD),
                  count == DEATHS_TOLD + 1 ? "process was" : "processes were");
    free(deaths.list.items);
}

static void tell_of_failures(struct notes *alerts, const struct heap_analysis *analysis)
{
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    const struct failure *first = live_heap->failures.items;
    uint64_t count = 0, largest = 0;

    for (size_t i = 0; i < live_heap->failures.count; i++) {
        count += live_heap->failures.items[i].count;
        largest = MAX(largest, live_heap->failures.items[i].largest);
    }
    if (count)
        notes_add(alerts, "%s allocation%s failed, %sof %s, %safter %s%s%s.", COUNT(count),
                  PLURAL(count), count > 1 ? "the largest " : "", BYTES(largest),
                  count > 1 ? "the first " : "",
                  TIME(analysis_elapsed(analysis, first->first_time)),
                  live_heap->by_end.count > 1 ? " in " : "",
                  live_heap->by_end.count > 1 ? process_phrase(first->origin.process).text : "");
}

struct shares command_sum_failures(const struct query *query)
{
    const struct live_heap *live_heap = &query->analysis->whole.live_heap;
    struct shares shares = {query->calls, .by_stack = true, .largest = 1};

    for (size_t i = 0; i < live_heap->failures.count; i++) {
        const struct failure *failure = &live_heap->failures.items[i];

        shares_add(&shares, &failure->origin,
                   (uint64_t[SHARE_VALUES]){failure->largest, failure->count});
    }
    shares_sort(&shares);
    return shares;
}

void command_failures(const struct query *query)
{
    static const struct heading headings[] = {{"largest_bytes", "failed", UNIT_BYTES},
                                              {"failures", "times", UNIT_COUNT}};
    struct view *view = query->view;
    size_t depth = view->depth;

    if (!query->analysis->whole.live_heap.failures.count && !view->is_json)
        return;
    struct shares shares = command_sum_failures(query);
    view_break(view);
    view->depth = depth ? MAX(depth, FAILURE_DEPTH) : 0;
    command_shares(view, "failures", &shares, headings, COUNT_OF(headings),
                   query->has_limit ? query->limit
                   : view->is_json  ? FAILURES_LISTED
                                    : FAILURES_SHOWN,
                   true);
    view->depth = depth;
    shares_free(&shares);
}

void command_alerts(const struct query *query)
{
    struct view *view = query->view;
    struct notes alerts = {0};

    tell_of_deaths(&alerts, query->analysis);
    tell_of_failures(&alerts, query->analysis);
    if (view->gaps)
        notes_add(&alerts, "the trace is incomplete: %s.", gaps_phrase(view->gaps).text);
    view_begin(view, "alerts", '[');
    for (size_t i = 0; i < alerts.list.count; i++) {
        view_string(view, NULL, alerts.list.items[i]);
        view_say(view, "Alert: %s", alerts.list.items[i]);
    }
    view_end(view, ']');
    notes_free(&alerts);
}

struct resident_peaks command_resident_peaks(const struct heap_analysis *analysis)
{
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    struct resident_peaks peaks = {0};
    uint64_t *by_member = must_alloc(live_heap->members.count, sizeof *by_member);

    for (size_t i = 0; i < live_heap->by_end.count; i++) {
        const struct process_heap *process_heap = live_heap->by_end.items[i];
        uint64_t own = space_peak_resident(process_heap, analysis->whole.last);
        uint64_t *member = &by_member[process_heap->member - live_heap->members.items];

        const litl_process_info_t *info = &process_heap->process->info;

        peaks.is_lower_bound |= !info->peak_resident && info->ending != LITL_ENDING_FINISHED &&
                                !process_heap->is_replaced;
        peaks.sum += own - MIN(own, *member);
        *member = MAX(*member, own);
        if (own > peaks.most) {
            peaks.most = own;
            peaks.largest = process_heap->process;
        }
    }
    free(by_member);
    peaks.at_once = MAX(live_heap->peak_resident, peaks.most);
    return peaks;
}
