/* What went wrong in a run: signals, failed allocations, and gaps in the trace. */
#include "config.h"

#include <stdio.h>

#include "utils/litl_heap/shortage_view.h"

#define DEATHS_LISTED 1024
#define DEATHS_TOLD 3
#define FAILURES_SHOWN 3
#define FAILURES_LISTED 100
#define FAILURE_DEPTH 6

void command_process_ids(struct view *view, const struct process *process)
{
    if (process->info.rank >= 0)
        view_number(view, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
}

void command_deaths(const struct heap_analysis *analysis, struct view *view)
{
    heap_deaths_t deaths;

    must(heap_deaths(analysis, true, &deaths));
    view_number(view, "death_count", UNIT_COUNT, deaths.count);
    view_begin(view, "deaths", '[');
    deaths.count = MIN(deaths.count, DEATHS_LISTED);
    VEC_FOR_EACH (death, &deaths) {
        view_begin(view, NULL, '{');
        view_string(view, "name", process_phrase(death.process).text);
        command_process_ids(view, death.process);
        view_number(view, "signal", UNIT_COUNT, (uint64_t)death.process->info.signal);
        view_string(view, "signal_name", gaps_signal_name(death.process->info.signal).text);
        view_number(view, "time_ns", UNIT_TIME, death.time);
        view_number(view, "peak_resident_bytes", UNIT_BYTES, death.peak_resident);
        view_end(view, '}');
    }
    view_end(view, ']');
    free(deaths.items);
}

static void tell_of_death(struct notes *alerts, const struct death *death)
{
    const struct process *process = death->process;
    char who[400], memory[100] = "";

    if (process->info.rank >= 0)
        snprintf(who, sizeof who, "%s (pid %lld on %.64s)", process_phrase(process).text,
                 (long long)process->info.pid, process->info.host);
    else
        snprintf(who, sizeof who, "%s", process_phrase(process).text);
    if (death->peak_resident)
        snprintf(memory, sizeof memory, "; its resident memory peaked at %s%s",
                 process->info.peak_resident ? "" : "no less than ", BYTES(death->peak_resident));
    notes_add(alerts, "%s was killed by %s after %s%s.", who,
              gaps_signal_name(process->info.signal).text, TIME(death->time), memory);
}

/* A launcher kills the other ranks once one has died, so the earliest say why. */
static void tell_of_deaths(struct notes *alerts, const struct heap_analysis *analysis)
{
    heap_deaths_t deaths;

    must(heap_deaths(analysis, false, &deaths));
    size_t count = deaths.count;
    for (size_t i = 0; i < MIN(count, DEATHS_TOLD); i++)
        tell_of_death(alerts, &deaths.items[i]);
    if (count > DEATHS_TOLD)
        notes_add(alerts, "%s more %s killed later; litl_print --summary lists them.",
                  COUNT(count - DEATHS_TOLD),
                  count == DEATHS_TOLD + 1 ? "process was" : "processes were");
    free(deaths.items);
}

static void tell_of_failures(struct notes *alerts, const struct heap_summary *summary)
{
    const struct failure *failed = &summary->failed;
    bool has_others = summary->process_count > 1;

    if (failed->count)
        notes_add(alerts, "%s allocation%s failed, %sof %s, %safter %s%s%s.", COUNT(failed->count),
                  PLURAL(failed->count), failed->count > 1 ? "the largest " : "",
                  BYTES(failed->largest), failed->count > 1 ? "the first " : "",
                  TIME((uint64_t)failed->first_time), has_others ? " in " : "",
                  has_others ? process_phrase(failed->origin.process).text : "");
}

void command_failures(const struct query *query, const struct heap_summary *summary)
{
    static const struct heading headings[] = {{"largest_bytes", "failed", UNIT_BYTES},
                                              {"failures", "times", UNIT_COUNT}};
    struct view *view = query->view;
    size_t depth = view->depth;

    if (!summary->failed.count && !view->is_json)
        return;
    struct shares shares = heap_failures(query->analysis, query->calls);
    view_break(view);
    view->depth = depth ? MAX(depth, FAILURE_DEPTH) : 0;
    view_shares(view, "failures", &shares, headings, COUNT_OF(headings),
                query->has_limit ? query->limit
                : view->is_json  ? FAILURES_LISTED
                                 : FAILURES_SHOWN,
                true);
    view->depth = depth;
    shares_free(&shares);
}

void command_alerts(const struct query *query, const struct heap_summary *summary,
                    const struct shortage *shortage)
{
    struct view *view = query->view;
    struct notes alerts = {0};

    tell_of_deaths(&alerts, query->analysis);
    tell_of_failures(&alerts, summary);
    shortage_add_alerts(query, shortage, &alerts);
    if (view->gaps)
        notes_add(&alerts, "the trace is incomplete: %s.", gaps_phrase(view->gaps).text);
    view_begin(view, "alerts", '[');
    for (size_t i = 0; i < alerts.list.count; i++) {
        view_string(view, NULL, alerts.list.items[i]);
        view_say(view, "Alert: %s", alerts.list.items[i]);
    }
    view_end(view, ']');
    must(!alerts.has_failed);
    notes_free(&alerts);
}
