/* What went wrong in a run: signals, failed allocations, and how much memory it held. */
#include "config.h"

#include <stdio.h>

#include "answer/answer.h"

#define DEATHS_LISTED 1024
#define DEATHS_TOLD 3
#define FAILURES_SHOWN 3
#define FAILURES_LISTED 100
#define FAILURE_DEPTH 6

struct death {
    const struct space *space;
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
                 : larger_first(second->space->process->index, first->space->process->index);
}

static struct deaths find_deaths(const struct study *study, bool with_routine)
{
    const struct ledger *ledger = &study->whole.ledger;
    struct deaths deaths = {0};

    for (size_t i = 0; i < ledger->by_end.count; i++) {
        const struct space *space = ledger->by_end.items[i];

        if (space->process->info.signal && (with_routine || !gaps_is_routine_death(space->process)))
            must_push(&deaths.list,
                      (struct death){space, gaps_time_to_end(space->process, study->whole.origin)});
    }
    vec_sort(&deaths.list, compare_deaths);
    return deaths;
}

void answer_deaths(const struct study *study, struct sheet *sheet)
{
    struct deaths deaths = find_deaths(study, true);

    sheet_number(sheet, "death_count", UNIT_COUNT, deaths.list.count);
    sheet_begin(sheet, "deaths", '[');
    for (size_t i = 0; i < MIN(deaths.list.count, DEATHS_LISTED); i++) {
        const struct death *death = &deaths.list.items[i];
        const litl_process_info_t *info = &death->space->process->info;

        sheet_begin(sheet, NULL, '{');
        sheet_string(sheet, "name", process_phrase(death->space->process).text);
        if (info->rank >= 0)
            sheet_number(sheet, "rank", UNIT_COUNT, (uint64_t)info->rank);
        sheet_number(sheet, "pid", UNIT_COUNT_CHANGE, (uint64_t)info->pid);
        sheet_number(sheet, "signal", UNIT_COUNT, (uint64_t)info->signal);
        sheet_string(sheet, "signal_name", gaps_signal_name(info->signal).text);
        sheet_number(sheet, "time_ns", UNIT_TIME, death->elapsed);
        sheet_number(sheet, "peak_resident_bytes", UNIT_BYTES,
                     space_peak_resident(death->space, INT64_MAX));
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
    free(deaths.list.items);
}

static void tell_of_death(struct notes *alerts, const struct death *death)
{
    const struct process *process = death->space->process;
    uint64_t resident = space_peak_resident(death->space, INT64_MAX);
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
static void tell_of_deaths(struct notes *alerts, const struct study *study)
{
    struct deaths deaths = find_deaths(study, false);
    size_t count = deaths.list.count;

    for (size_t i = 0; i < MIN(count, DEATHS_TOLD); i++)
        tell_of_death(alerts, &deaths.list.items[i]);
    if (count > DEATHS_TOLD)
        notes_add(alerts, "%s more %s killed later; litl_print --summary lists them.",
                  COUNT(count - DEATHS_TOLD),
                  count == DEATHS_TOLD + 1 ? "process was" : "processes were");
    free(deaths.list.items);
}

static void tell_of_failures(struct notes *alerts, const struct study *study)
{
    const struct ledger *ledger = &study->whole.ledger;
    const struct failure *first = ledger->failures.items;
    uint64_t count = 0, largest = 0;

    for (size_t i = 0; i < ledger->failures.count; i++) {
        count += ledger->failures.items[i].count;
        largest = MAX(largest, ledger->failures.items[i].largest);
    }
    if (count)
        notes_add(alerts, "%s allocation%s failed, %sof %s, %safter %s%s%s.", COUNT(count),
                  PLURAL(count), count > 1 ? "the largest " : "", BYTES(largest),
                  count > 1 ? "the first " : "", TIME(study_elapsed(study, first->first_time)),
                  ledger->by_end.count > 1 ? " in " : "",
                  ledger->by_end.count > 1 ? process_phrase(first->origin.process).text : "");
}

struct shares answer_sum_failures(const struct question *question)
{
    const struct ledger *ledger = &question->study->whole.ledger;
    struct shares shares = {question->sheet->calls, .by_stack = true, .largest = 1};

    for (size_t i = 0; i < ledger->failures.count; i++) {
        const struct failure *failure = &ledger->failures.items[i];

        shares_add(&shares, &failure->origin,
                   (uint64_t[SHARE_VALUES]){failure->largest, failure->count});
    }
    shares_sort(&shares);
    return shares;
}

void answer_failures(const struct question *question)
{
    static const struct heading headings[] = {{"largest_bytes", "failed", UNIT_BYTES},
                                              {"failures", "times", UNIT_COUNT}};
    struct sheet *sheet = question->sheet;
    size_t depth = sheet->depth;

    if (!question->study->whole.ledger.failures.count && !sheet->is_json)
        return;
    struct shares shares = answer_sum_failures(question);
    sheet_break(sheet);
    sheet->depth = depth ? MAX(depth, FAILURE_DEPTH) : 0;
    answer_shares(sheet, "failures", &shares, headings, COUNT_OF(headings),
                  question->has_limit ? question->limit
                  : sheet->is_json    ? FAILURES_LISTED
                                      : FAILURES_SHOWN,
                  true);
    sheet->depth = depth;
    shares_free(&shares);
}

void answer_alerts(const struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct notes alerts = {0};

    tell_of_deaths(&alerts, question->study);
    tell_of_failures(&alerts, question->study);
    if (sheet->gaps)
        notes_add(&alerts, "the trace is incomplete: %s.", gaps_phrase(sheet->gaps).text);
    sheet_begin(sheet, "alerts", '[');
    for (size_t i = 0; i < alerts.list.count; i++) {
        sheet_string(sheet, NULL, alerts.list.items[i]);
        sheet_say(sheet, "Alert: %s", alerts.list.items[i]);
    }
    sheet_end(sheet, ']');
    notes_free(&alerts);
}

struct resident_peaks answer_resident_peaks(const struct study *study)
{
    const struct ledger *ledger = &study->whole.ledger;
    struct resident_peaks peaks = {0};
    uint64_t *by_member = must_alloc(ledger->members.count, sizeof *by_member);

    for (size_t i = 0; i < ledger->by_end.count; i++) {
        const struct space *space = ledger->by_end.items[i];
        uint64_t own = space_peak_resident(space, study->whole.last);
        uint64_t *member = &by_member[space->member - ledger->members.items];

        peaks.sum += own - MIN(own, *member);
        *member = MAX(*member, own);
        if (own > peaks.most) {
            peaks.most = own;
            peaks.largest = space->process;
        }
    }
    free(by_member);
    peaks.at_once = MAX(ledger->peak_resident, peaks.most);
    return peaks;
}
