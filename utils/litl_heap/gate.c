/* --fail-over: passes only if the trace shows that no more than the limit has leaked. */
#include "config.h"

#include <inttypes.h>
#include <math.h>

#include "utils/litl_heap/heap_command.h"

#define DEVIATIONS 3

/* Samples are a Poisson count of intervals. This is the true amount from which the estimate would
 * lie DEVIATIONS standard deviations below, or a little more. */
static double upper_bound(uint64_t estimate, uint64_t interval)
{
    double root = sqrt((double)estimate) + DEVIATIONS * sqrt((double)interval);

    return root * root;
}

void command_check_gate(struct query *query, uint64_t bytes)
{
    const struct live_heap *live_heap = &query->analysis->whole.live_heap;
    struct warnings warnings = analysis_warnings(query->analysis);
    struct report *report = query_report(query);
    uint64_t limit = query->fail_over;

    if (limit == UINT64_MAX)
        return;
    query->has_failed = true;
    if (bytes > limit)
        report_note(report, "%" PRIu64 " bytes have leaked, and --fail-over allows %" PRIu64, bytes,
                    limit);
    else if (query->view->gaps)
        report_note(report, "--fail-over cannot pass on an incomplete trace: %s",
                    gaps_phrase(query->view->gaps).text);
    else if (warnings.running || warnings.unfinished > warnings.routine_deaths)
        report_note(report, "--fail-over cannot pass: a process %s; --pid or --rank chooses others",
                    warnings.running ? "is still running" : "did not finish");
    else if (live_heap_is_filtered(live_heap) && !live_heap_counts(live_heap).allocated.blocks)
        report_note(report, "--fail-over cannot pass: no allocation passes --thread and --from");
    else if (warnings.sample_interval &&
             upper_bound(bytes, warnings.sample_interval) > (double)limit)
        report_note(report,
                    "--fail-over cannot pass: sampling every %s leaves room for a leak of %s; "
                    "record without --sample",
                    BYTES(warnings.sample_interval),
                    BYTES((uint64_t)MIN(upper_bound(bytes, warnings.sample_interval), 1e18)));
    else
        query->has_failed = false;
}
