/* litl_heap check: whether a run's memory stays within limits, and which sites take it beyond. */
#include "config.h"

#include <stdio.h>

#include "analysis/filter/kept_window.h"
#include "utils/common/verdict.h"
#include "utils/litl_heap/leaks.h"
#include "utils/litl_heap/snapshot_commands.h"

enum checked { PEAK, RANK_PEAK, LEAKS, ALLOCATIONS };

static const struct {
    const char *option, *key, *subject;
} figures[] = {[PEAK] = {"peak", "peak", "the peak"},
               [RANK_PEAK] = {"rank-peak", "rank_peak", NULL},
               [LEAKS] = {"leaks", "leaks", "what the program leaks"},
               [ALLOCATIONS] = {"allocations", "allocations", "the number of allocations"}};

struct checked_run {
    struct query query; /* with its own analysis and view */
    struct heap_summary summary;
    struct heap_leaks leaks;
    struct mpi_objects objects;
};

struct check {
    struct query *query;
    struct verdicts verdicts;
    struct checked_run runs[2]; /* by side */
    unsigned wanted;            /* a bit for each figure */
};

static enum checked figure_of(const struct limit *limit)
{
    enum checked figure = PEAK;

    while (figure < ALLOCATIONS && strcmp(figures[figure].option, limit->option) != 0)
        figure++;
    return figure;
}

/* A snapshot bears on the sum only through what suppressed blocks lead to. */
static int read_leaks(struct checked_run *run)
{
    struct query *query = &run->query;
    struct lost_blocks lost = {0};
    struct graph_scan scan;
    int result = 0;

    run->objects = leaks_find_objects(query);
    heap_leaks_find(query->analysis, query->calls, &run->leaks);
    if (query->suppressions.list.count && query_extra_scan(query, &scan)) {
        scan.heap = query->analysis->scope.heap;
        result =
            query_check_extra_scan(query, &scan, snapshot_lost(&scan, &query->suppressions, &lost));
    }
    heap_leaks_sum(query->analysis, &run->leaks, &query->suppressions, lost_blocks_held, &lost);
    leaks_note_unnamed(query, &run->leaks);
    lost_blocks_free(&lost);
    must(!query->calls->has_failed);
    return result;
}

/* What is live at the end of a part is as in the whole run, but its other figures are its own. */
static void find_obstacles(struct check *check, enum side side)
{
    const struct query *query = &check->runs[side].query;
    const struct heap_scope *scope = &query->analysis->scope;
    struct leak_check trust = heap_check_leaks(query->analysis, query->view->gaps, 0, UINT64_MAX);

    if (trust.verdict != CHECK_PASSED)
        verdicts_doubt(&check->verdicts, side == BEFORE,
                       leaks_obstacle(trust, query->view->gaps).text);
    else if (check->wanted & ~(1u << LEAKS) && !scope->filter->from.is_set &&
             kept_window(scope->input, scope->filter).from != INT64_MIN)
        verdicts_doubt(
            &check->verdicts, side == BEFORE,
            "the trace lacks the start of the run; --from 0 judges the part that it has");
}

static int read_run(struct check *check, enum side side, struct view *view)
{
    struct checked_run *run = &check->runs[side];
    struct query *query = &run->query;

    *query = *check->query;
    query->analysis = side == BEFORE ? query->older : query->analysis;
    query->view = view;
    query->analysis->scope.wants_leaks = check->wanted >> LEAKS & 1;
    int result = query_visit(query);
    if (!result)
        must(heap_summarize(query->analysis, false, &run->summary));
    if (!result && check->wanted >> LEAKS & 1)
        result = read_leaks(run);
    if (!result)
        find_obstacles(check, side);
    check->query->suppressions = query->suppressions;
    return result;
}

static bool has_bound_for_peak(const struct checked_run *run)
{
    const struct live_heap *heap = &run->query.analysis->whole.live_heap;

    return heap->is_summary && heap->by_end.count > 1;
}

static int read_runs(struct check *check)
{
    struct view unseen = {0};
    struct report *report = query_report(check->query);
    int result = 0;

    if (check->verdicts.baseline) {
        if ((result = read_run(check, BEFORE, &unseen)))
            report_failure(report, -result, "in the baseline, %s",
                           check->verdicts.baseline->report.message);
        check->runs[BEFORE].query.view = NULL;
        live_heap_drop_blocks(&check->query->older->whole.live_heap);
    }
    if (!result)
        result = read_run(check, AFTER, check->query->view);
    verdicts_take_baseline_notes(&check->verdicts, &unseen);
    if (result)
        return result;
    VEC_FOR_EACH (limit, &check->query->limits->list)
        if (figure_of(&limit) == PEAK && limit.form != LIMIT_FIXED &&
            has_bound_for_peak(&check->runs[BEFORE]) && !has_bound_for_peak(&check->runs[AFTER]))
            verdicts_doubt(&check->verdicts, true,
                           "summaries give only an upper bound for the peak; record both runs in "
                           "one way, or use --rank-peak");
    return 0;
}

/* A sample stands for at most an interval's bytes more than it has, and for no more blocks. */
static struct estimate measure(const struct checked_run *run, enum checked figure)
{
    if (!run->query.analysis)
        return (struct estimate){0};
    return (struct estimate){figure == PEAK        ? run->summary.peak
                             : figure == RANK_PEAK ? run->summary.of_peaks.most
                             : figure == LEAKS     ? run->leaks.by_owner[RUNTIME_NONE].bytes
                                                   : run->summary.counts.allocated.blocks,
                             analysis_warnings(run->query.analysis).sample_interval};
}

static uint64_t part_of(const struct checked_run *run, size_t number, enum checked figure)
{
    const struct live_heap *heap = &run->query.analysis->whole.live_heap;
    const struct stack_total *total = &heap->stack_totals.items[number];

    if (figure == RANK_PEAK)
        return heap->process_heaps[total->process_heap].rank_total->process ==
                       run->summary.of_peaks.largest.process
                   ? live_heap_at_own_peak(heap, total).bytes
                   : 0;
    return figure == PEAK    ? live_heap_at_peak(heap, total).bytes
           : figure == LEAKS ? run->leaks.by_stack_total[number].bytes
                             : total->allocated.blocks;
}

/* Each block counts for the program's own line, which is what a commit changes. */
static void add_sites(const struct check *check, enum side side, enum checked figure,
                      struct leak_owners *owners, struct heap_diff *diff)
{
    const struct checked_run *run = &check->runs[side];
    const struct live_heap *heap = &run->query.analysis->whole.live_heap;
    struct shares *sites = &diff->sides[side].sites;

    sites->by_line = check->verdicts.baseline;
    for (size_t i = 1; i < heap->stack_totals.count; i++) {
        const struct stack_total *total = &heap->stack_totals.items[i];
        uint64_t part = part_of(run, i, figure);

        if (!part && !check->verdicts.baseline)
            continue;
        struct origin origin = leak_owner_find(owners, &total->origin).origin;
        shares_add(sites, &origin, (uint64_t[SHARE_VALUES]){part});
        if (check->verdicts.baseline)
            site_match_add(&diff->match, side, calls_site(sites->calls, &origin)->whole_line,
                           total->allocated);
    }
    shares_sort(sites);
}

static void put_sites(const struct check *check, const struct limit *limit, bool is_growth,
                      const struct leak_owners *owners, struct heap_diff *diff)
{
    bool is_bytes = limit->unit == UNIT_BYTES, has_two = check->verdicts.baseline;
    const char *title = is_bytes ? "bytes" : "calls";
    const struct heading headings[] = {
        {has_two ? "value_change" : NULL, has_two ? "change" : NULL,
         is_bytes ? UNIT_BYTES_CHANGE : UNIT_COUNT_CHANGE},
        {has_two ? "baseline" : NULL, has_two ? "before" : NULL, limit->unit},
        {"value", has_two ? "after" : title, limit->unit},
        {"share", has_two ? NULL : "share", UNIT_SHARE}};
    const struct query *query = check->query;
    size_t count = 0;

    view_table(query->view, "sites", headings, COUNT_OF(headings), "site");
    VEC_FOR_EACH (change, &diff->changes) {
        uint64_t before = *change.values[BEFORE], after = *change.values[AFTER];

        if (after <= (is_growth ? before : 0) || count++ >= query->limit)
            continue;
        view_row(query->view, (uint64_t[]){after - before, before, after,
                                           share_of(after, *diff->sides[AFTER].sites.totals)});
        leaks_put_site(query, owners, change.site, &change.origin);
        view_end_row(query->view);
    }
    view_end_table(query->view, count - MIN(count, query->limit));
}

static int compare_sizes(const void *a, const void *b)
{
    const struct site_change *first = a, *second = b;
    int order = larger_first(*first->values[AFTER], *second->values[AFTER]);

    return order ? order : COMPARE(first->site->id, second->site->id);
}

/* Those that grew; but the largest, if the figure as a whole did not. */
static void blame_sites(const struct check *check, const struct limit *limit, bool is_growth)
{
    const struct query *query = check->query;
    struct leak_owners owners = leak_owners_new(query->analysis, query->calls);
    struct heap_diff diff = {
        .sides = {{.sites = {.calls = query->calls}}, {.sites = {.calls = query->calls}}}};

    for (enum side side = check->verdicts.baseline ? BEFORE : AFTER; side <= AFTER; side++)
        add_sites(check, side, figure_of(limit), &owners, &diff);
    heap_diff_pair(&diff, query->older->scope.input, query->analysis->scope.input);
    heap_diff_rank(&diff, 0);
    if (!is_growth)
        vec_sort(&diff.changes, compare_sizes);
    put_sites(check, limit, is_growth, &owners, &diff);
    heap_diff_free(&diff);
    leak_owners_free(&owners);
}

static void judge(struct check *check, const struct limit *limit)
{
    enum checked figure = figure_of(limit);
    const struct process *largest = check->runs[AFTER].summary.of_peaks.largest.process;
    struct judged judged = {figures[figure].key, figures[figure].subject,
                            .now = measure(&check->runs[AFTER], figure),
                            .before = measure(&check->runs[BEFORE], figure)};
    char subject[sizeof(struct phrase) + 40];

    if (figure == RANK_PEAK) {
        snprintf(subject, sizeof subject, "the highest peak, of %s,",
                 largest ? process_phrase(largest).text : "no rank");
        judged.subject = subject;
    } else if (figure == LEAKS && check->query->analysis->scope.counts_runtimes) {
        judged.subject = "what is never freed";
    }
    bool has_failed = verdict_begin(&check->verdicts, limit, judged);
    if (figure == RANK_PEAK && largest)
        command_process_ids(check->query->view, largest);
    if (figure == LEAKS)
        leaks_put_uncounted(check->query->view, &check->runs[AFTER].leaks, !has_failed);
    if (has_failed)
        blame_sites(check, limit, judged.now.value > judged.before.value);
    verdict_end(&check->verdicts);
    if (figure == LEAKS)
        leaks_judge_objects(check->query, &check->verdicts, limit, &check->runs[AFTER].objects,
                            &check->runs[BEFORE].objects);
}

int command_check(struct query *query)
{
    struct trace_set *input = query->analysis->scope.input;
    struct check check = {query, .verdicts = {query->view, input,
                                              .baseline = query->older == query->analysis
                                                              ? NULL
                                                              : query->older->scope.input}};

    VEC_FOR_EACH (limit, &query->limits->list)
        check.wanted |= 1u << figure_of(&limit);
    int result = read_runs(&check);
    if (!result) {
        verdicts_open(&check.verdicts);
        VEC_FOR_EACH (limit, &query->limits->list)
            judge(&check, &limit);
        query->has_failed = !verdicts_close(&check.verdicts);
        if (!query->has_failed && check.wanted >> LEAKS & 1)
            leaks_note_unseen(query, &check.runs[AFTER].leaks, &check.runs[AFTER].objects);
    }
    for (struct checked_run *run = check.runs; run < check.runs + 2; run++) {
        heap_leaks_free(&run->leaks);
        free(run->objects.list.items);
        free(run->summary.ranks);
    }
    verdicts_free(&check.verdicts);
    return result;
}
