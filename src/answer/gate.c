/* --fail-over: passes only if the trace shows that no more than the limit has leaked. */
#include "config.h"

#include <inttypes.h>
#include <math.h>

#include "answer/answer.h"

#define DEVIATIONS 3

/* Samples are a Poisson count of intervals. This is the true amount from which the estimate would
 * lie DEVIATIONS standard deviations below, or a little more. */
static double upper_bound(uint64_t estimate, uint64_t interval)
{
    double root = sqrt((double)estimate) + DEVIATIONS * sqrt((double)interval);

    return root * root;
}

void answer_check_gate(struct question *question, uint64_t bytes)
{
    const struct ledger *ledger = &question->study->whole.ledger;
    struct doubts doubts = study_doubts(question->study);
    struct report *report = question_report(question);
    uint64_t limit = question->fail_over;

    if (limit == UINT64_MAX)
        return;
    question->has_failed = true;
    if (bytes > limit)
        report_note(report, "%" PRIu64 " bytes have leaked, and --fail-over allows %" PRIu64, bytes,
                    limit);
    else if (question->sheet->gaps)
        report_note(report, "--fail-over cannot pass on an incomplete trace: %s",
                    gaps_phrase(question->sheet->gaps).text);
    else if (doubts.running || doubts.unfinished > doubts.routine_deaths)
        report_note(report, "--fail-over cannot pass: a process %s; --pid or --rank chooses others",
                    doubts.running ? "is still running" : "did not finish");
    else if (ledger_is_filtered(ledger) && !ledger_counts(ledger).allocated.blocks)
        report_note(report, "--fail-over cannot pass: no allocation passes --thread and --from");
    else if (doubts.sample_interval && upper_bound(bytes, doubts.sample_interval) > (double)limit)
        report_note(report,
                    "--fail-over cannot pass: sampling every %s leaves room for a leak of %s; "
                    "record without --sample",
                    BYTES(doubts.sample_interval),
                    BYTES((uint64_t)MIN(upper_bound(bytes, doubts.sample_interval), 1e18)));
    else
        question->has_failed = false;
}
