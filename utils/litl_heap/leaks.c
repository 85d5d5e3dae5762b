/* litl_heap leaks: the blocks that were never freed. */
#include "config.h"

#include "utils/litl_heap/leaks.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/common/cluster.h"
#include "utils/litl_heap/snapshot_commands.h"

static void put_suppressions(struct view *view, const struct suppressions *suppressions)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};

    if (!suppressions->list.count && !view->is_json)
        return;
    view_break(view);
    view_table(view, "suppressions", headings, COUNT_OF(headings), "suppressed by");
    VEC_FOR_EACH (rule, &suppressions->list) {
        view_row(view, (uint64_t[]){rule.matched.bytes, rule.matched.blocks});
        view_name(view, "pattern", rule.pattern);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

struct phrase leaks_obstacle(struct leak_check check, unsigned gaps)
{
    static const char *const reasons[] = {
        [CHECK_INCOMPLETE] = "the trace is incomplete: ",
        [CHECK_RUNNING] = "a process is still running; --pid or --rank chooses others",
        [CHECK_UNFINISHED] = "a process did not finish; --pid or --rank chooses others",
        [CHECK_GOES_ON] = "the program went on after the trace ends; --until chooses an end",
        [CHECK_LACKS_BLOCKS] = "some blocks are unknown; --from 0 judges only those in the trace",
        [CHECK_NOTHING_CHOSEN] = "no allocation passes --thread and --from"};
    struct phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "%s%.170s", reasons[check.verdict],
             check.verdict == CHECK_INCOMPLETE ? gaps_phrase(gaps).text : "");
    return phrase;
}

static void check_limit(struct query *query, const struct heap_leaks *leaks,
                        const struct mpi_objects *objects)
{
    uint64_t bytes = leaks->by_owner[RUNTIME_NONE].bytes;
    uint64_t forgotten = query->fail_over ? 0 : leaks_count_objects(objects);
    struct leak_check check =
        heap_check_leaks(query->analysis, query->view->gaps, bytes, query->fail_over);
    struct report *report = query_report(query);

    query->has_failed = check.verdict != CHECK_PASSED || forgotten;
    if (check.verdict == CHECK_LEAKED)
        report_note(report, "%" PRIu64 " bytes %s, and --fail-over allows %" PRIu64, bytes,
                    analysis_warnings(query->analysis).goes_on ? "are live when the trace ends"
                                                               : "have leaked",
                    query->fail_over);
    else if (check.verdict == CHECK_INCOMPLETE)
        report_note(report, "--fail-over cannot pass on an incomplete trace: %s",
                    gaps_phrase(query->view->gaps).text);
    else if (check.verdict == CHECK_SAMPLED)
        report_note(report,
                    "--fail-over cannot pass: sampling every %s leaves room for a leak of %s; "
                    "record without --sample",
                    BYTES(check.sample_interval), BYTES(check.upper_bound));
    else if (check.verdict != CHECK_PASSED)
        report_note(report, "--fail-over cannot pass: %s", leaks_obstacle(check, 0).text);
    else if (forgotten)
        report_note(report, "%s MPI object%s never freed, and --fail-over allows none",
                    COUNT(forgotten), forgotten == 1 ? " is" : "s are");
    else
        leaks_note_unseen(query, leaks, objects);
}

struct amount leaks_sum_runtimes(const struct heap_leaks *leaks)
{
    struct amount kept = {0};

    for (enum runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIMES; runtime++)
        amount_add(&kept, leaks->by_owner[runtime]);
    return kept;
}

/* In JSON, `bytes`, `blocks` and `leaks` have the runtimes' too, as scripts have always had. */
static void put_totals(const struct query *query, const struct heap_leaks *leaks)
{
    struct warnings warnings = analysis_warnings(query->analysis);
    struct amount own = leaks->by_owner[RUNTIME_NONE], kept = leaks_sum_runtimes(leaks);
    struct view *view = query->view;

    view_say(view, "%s%s%s: %s%s bytes in %s block%s, from %s stack%s",
             view->gaps              ? "Not seen to be freed"
             : warnings.has_finished ? "Never freed"
                                     : "Not freed when the trace ends",
             query->at.kind == MOMENT_END ? "" : ", of what was live ",
             query->at.kind == MOMENT_END ? "" : analysis_when(query->analysis).text,
             warnings.sample_interval ? "about " : "", COUNT(own.bytes), COUNT(own.blocks),
             PLURAL(own.blocks), COUNT(leaks->stacks.list.count), PLURAL(leaks->stacks.list.count));
    view_number(view, "bytes", UNIT_BYTES, own.bytes + kept.bytes);
    view_number(view, "blocks", UNIT_COUNT, own.blocks + kept.blocks);
    view_number(view, "program_bytes", UNIT_BYTES, own.bytes);
    view_number(view, "program_blocks", UNIT_COUNT, own.blocks);
    view_number(view, "runtime_bytes", UNIT_BYTES, kept.bytes);
    view_number(view, "runtime_blocks", UNIT_COUNT, kept.blocks);
    view_number(view, "suppressed_bytes", UNIT_BYTES, leaks->suppressed.bytes);
    view_number(view, "suppressed_blocks", UNIT_COUNT, leaks->suppressed.blocks);
}

static void put_stacks(const struct query *query, const struct heap_leaks *leaks)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"share", "share", UNIT_SHARE},
                                              {"runtime_bytes", NULL, UNIT_BYTES}};
    const struct shares *stacks = &leaks->stacks;
    struct view *view = query->view;
    size_t count = MIN(stacks->list.count, query->limit);

    if (view->is_json)
        view_shares(view, "leaks", &leaks->all_stacks, headings, COUNT_OF(headings), query->limit,
                    true);
    else if (!count)
        return;
    view_break(view);
    view_table(view, "program_leaks", headings, COUNT_OF(headings) - 1, "site");
    for (size_t i = 0; i < count; i++) {
        const struct share *share = &stacks->list.items[i];

        view_row(view, (uint64_t[]){share->values[0], share->values[1],
                                    share_of(share->values[0], stacks->totals[0])});
        leaks_put_site(query, &leaks->owners, share->site, &share->origin);
        view_end_row(view);
    }
    view_end_table(view, stacks->list.count - count);
}

static void put_objects(const struct query *query, const struct mpi_objects *objects)
{
    if (query->view->is_json ? !objects->judged : !objects->list.count)
        return;
    view_break(query->view);
    view_say(query->view, "MPI objects never freed, by the trace's MPI calls: %s",
             COUNT(leaks_count_objects(objects)));
    leaks_put_objects(query, objects);
}

static void put_runtimes(struct view *view, const struct heap_leaks *leaks)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};

    if (!leaks_sum_runtimes(leaks).blocks && !view->is_json)
        return;
    view_break(view);
    view_say(view, "Kept by runtimes, and not counted above (--count-runtimes shows the stacks):");
    view_table(view, "runtimes", headings, COUNT_OF(headings), "by");
    for (enum runtime runtime = RUNTIME_NONE + 1; runtime < RUNTIMES; runtime++) {
        const struct runtime_name *name = &runtime_names[runtime];

        if (!leaks->by_owner[runtime].blocks)
            continue;
        view_row(view,
                 (uint64_t[]){leaks->by_owner[runtime].bytes, leaks->by_owner[runtime].blocks});
        view_name(view, "runtime", view->is_json ? name->key : name->words);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

/* A runtime loses track of much that it keeps, and those stacks would bury the program's. */
static void put_lost(struct query *query, struct heap_leaks *leaks, const struct graph_scan *scan,
                     struct lost_blocks *lost)
{
    size_t count = 0;
    uint64_t kept = 0;

    VEC_FOR_EACH (share, &lost->stacks.list) {
        bool is_kept = leak_owner_find(&leaks->owners, &share.origin).runtime;

        kept += is_kept ? share.values[0] : 0;
        if (!is_kept || query->view->is_json)
            lost->stacks.list.items[count++] = share;
    }
    lost->stacks.list.count = count;
    snapshot_add_lost(query, scan, lost);
    if (scan->processes)
        view_number(query->view, "runtime_lost_bytes", UNIT_BYTES, kept);
    if (kept) {
        view_break(query->view);
        view_say(query->view,
                 "Of those that are not reachable, %s are the runtimes', and not listed.",
                 BYTES(kept));
    }
}

int command_leaks(struct query *query)
{
    struct heap_analysis *analysis = query->analysis;
    struct heap_leaks leaks;
    struct lost_blocks lost = {0};
    struct graph_scan scan;
    int result = analysis_finish(analysis, &query->at);

    if (result)
        return result;
    struct mpi_objects objects = leaks_find_objects(query);
    if (!cluster_shows(analysis->scope.input))
        return 0;
    command_describe(analysis, query->view);
    heap_leaks_find(analysis, query->calls, &leaks);
    if (query_extra_scan(query, &scan)) {
        scan.heap = analysis->scope.heap;
        result =
            query_check_extra_scan(query, &scan, snapshot_lost(&scan, &query->suppressions, &lost));
    }
    leaks.wants_stacks = true;
    leaks.wants_all_stacks = query->view->is_json;
    heap_leaks_sum(analysis, &leaks, &query->suppressions, lost_blocks_held, &lost);
    put_totals(query, &leaks);
    put_stacks(query, &leaks);
    put_objects(query, &objects);
    put_runtimes(query->view, &leaks);
    put_suppressions(query->view, &query->suppressions);
    put_lost(query, &leaks, &scan, &lost);
    leaks_note_unnamed(query, &leaks);
    must(!query->calls->has_failed);
    if (!result && query->fail_over != UINT64_MAX)
        check_limit(query, &leaks, &objects);
    heap_leaks_free(&leaks);
    lost_blocks_free(&lost);
    free(objects.list.items);
    return result;
}
