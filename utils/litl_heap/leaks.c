/* litl_heap leaks: the blocks that were never freed. */
#include "config.h"

#include <inttypes.h>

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

static void check_limit(struct query *query, uint64_t bytes)
{
    struct leak_check check =
        heap_check_leaks(query->analysis, query->view->gaps, bytes, query->fail_over);
    struct report *report = query_report(query);

    query->has_failed = check.verdict != CHECK_PASSED;
    if (check.verdict == CHECK_LEAKED)
        report_note(report, "%" PRIu64 " bytes %s, and --fail-over allows %" PRIu64, bytes,
                    analysis_warnings(query->analysis).goes_on ? "are live when the trace ends"
                                                               : "have leaked",
                    query->fail_over);
    else if (check.verdict == CHECK_INCOMPLETE)
        report_note(report, "--fail-over cannot pass on an incomplete trace: %s",
                    gaps_phrase(query->view->gaps).text);
    else if (check.verdict == CHECK_RUNNING || check.verdict == CHECK_UNFINISHED)
        report_note(report, "--fail-over cannot pass: a process %s; --pid or --rank chooses others",
                    check.verdict == CHECK_RUNNING ? "is still running" : "did not finish");
    else if (check.verdict == CHECK_GOES_ON)
        report_note(report, "--fail-over cannot pass: the program went on after the trace ends; "
                            "--until chooses an end");
    else if (check.verdict == CHECK_LACKS_BLOCKS)
        report_note(report,
                    "--fail-over cannot pass: some blocks are unknown; --from 0 judges only "
                    "those in the trace");
    else if (check.verdict == CHECK_NOTHING_CHOSEN)
        report_note(report, "--fail-over cannot pass: no allocation passes --thread and --from");
    else if (check.verdict == CHECK_SAMPLED)
        report_note(report,
                    "--fail-over cannot pass: sampling every %s leaves room for a leak of %s; "
                    "record without --sample",
                    BYTES(check.sample_interval), BYTES(check.upper_bound));
}

int command_leaks(struct query *query)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"share", "share", UNIT_SHARE}};
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    struct heap_leaks leaks;
    struct lost_blocks lost = {0};
    struct graph_scan scan;
    int result = analysis_finish(analysis, &query->at);

    if (result)
        return result;
    command_describe(analysis, view);
    heap_leaks_find(analysis, query->calls, &leaks);
    if (query_extra_scan(query, &scan)) {
        scan.heap = analysis->scope.heap;
        result =
            query_check_extra_scan(query, &scan, snapshot_lost(&scan, &query->suppressions, &lost));
    }
    heap_leaks_sum(analysis, &leaks, &query->suppressions, lost_blocks_held, &lost);

    struct warnings warnings = analysis_warnings(analysis);
    uint64_t bytes = leaks.stacks.totals[0], blocks = leaks.stacks.totals[1];
    view_say(view, "%s%s%s: %s%s bytes in %s block%s, from %s stack%s",
             view->gaps              ? "Not seen to be freed"
             : warnings.has_finished ? "Never freed"
                                     : "Not freed when the trace ends",
             query->at.kind == MOMENT_END ? "" : ", of what was live ",
             query->at.kind == MOMENT_END ? "" : analysis_when(analysis).text,
             warnings.sample_interval ? "about " : "", COUNT(bytes), COUNT(blocks), PLURAL(blocks),
             COUNT(leaks.stacks.list.count), PLURAL(leaks.stacks.list.count));
    view_number(view, "bytes", UNIT_BYTES, bytes);
    view_number(view, "blocks", UNIT_COUNT, blocks);
    view_number(view, "suppressed_bytes", UNIT_BYTES, leaks.suppressed.bytes);
    view_number(view, "suppressed_blocks", UNIT_COUNT, leaks.suppressed.blocks);
    if (blocks || view->is_json) {
        view_break(view);
        view_shares(view, "leaks", &leaks.stacks, headings, COUNT_OF(headings), query->limit, true);
    }
    put_suppressions(view, &query->suppressions);
    shares_free(&leaks.stacks);
    snapshot_add_lost(query, &scan, &lost);
    lost_blocks_free(&lost);
    must(!query->calls->has_failed);
    if (!result && query->fail_over != UINT64_MAX)
        check_limit(query, bytes);
    return result;
}
