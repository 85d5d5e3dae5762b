/* litl_heap with no command: one screen, which begins with what matters most. */
#include "config.h"

#include <stdarg.h>
#include <stdio.h>

#include "answer/answer.h"

#define ROWS 3
#define NAME_WIDTH 64
#define WORTH_TELLING ((uint64_t)64 << 10)

enum aspect { AT_PEAK, AT_MOMENT, AT_END, BY_CALLS, SHORT_LIVED };

static struct amount amount_for(const struct study *study, const struct account *account,
                                enum aspect aspect)
{
    if (aspect == AT_PEAK)
        return ledger_at_peak(&study->whole.ledger, account);
    if (aspect == AT_MOMENT || aspect == AT_END)
        return replay_live(aspect == AT_END ? &study->whole : study->state, account);
    return aspect == BY_CALLS ? account->allocated : account->short_lived;
}

/* Each share has its bytes and its blocks. */
static struct shares rank_sites(const struct question *question, enum aspect aspect,
                                bool keeps_parts)
{
    const struct study *study = question->study;
    struct shares shares = {
        .calls = question->sheet->calls, .order = aspect >= BY_CALLS, .keeps_parts = keeps_parts};

    FOR_EACH_ACCOUNT (account, aspect == AT_MOMENT ? &study->state->ledger : &study->whole.ledger) {
        struct amount amount = amount_for(study, account, aspect);

        shares_add(&shares, &account->origin,
                   (uint64_t[SHARE_VALUES]){amount.bytes, amount.blocks});
    }
    shares_sort(&shares);
    return shares;
}

static struct amount total_for(const struct study *study, enum aspect aspect)
{
    struct amount total = {0};

    FOR_EACH_ACCOUNT (account, &study->whole.ledger)
        amount_add(&total, amount_for(study, account, aspect));
    return total;
}

/* True if this one is now the biggest. */
PRINTF_LIKE(5)
static bool offer(struct finding *best, double weight, const char *kind, const char *next,
                  const char *format, ...)
{
    va_list arguments;

    if (weight <= best->weight)
        return false;
    *best = (struct finding){kind, next, weight, ""};
    va_start(arguments, format);
    vsnprintf(best->text, sizeof best->text, format, arguments);
    va_end(arguments);
    return true;
}

static void name_culprit(const struct question *question, struct finding *finding,
                         enum aspect aspect)
{
    struct shares shares = rank_sites(question, aspect, true);
    size_t used = strlen(finding->text);

    if (shares.list.count)
        snprintf(finding->text + used, sizeof finding->text - used, ", %s from %.300s",
                 SHARE(shares.list.items->values[shares.order], shares.totals[shares.order]),
                 sheet_location_text(question->sheet, shares.list.items->site));
    answer_suggest_skip(question->sheet, &shares);
    shares_free(&shares);
}

static double ratio(uint64_t part, uint64_t whole)
{
    return (double)share_of(part, whole) / 1e6;
}

/* Weights are parts of the processes' own peaks, so that findings about memory compare. A peak that
 * is only a peak weighs a quarter, and churn, which costs time, at most a half. */
struct finding answer_finding(const struct question *question, const struct holdings *holdings)
{
    const struct study *study = question->study;
    const struct ledger *ledger = &study->whole.ledger;
    struct counts counts = ledger_counts(ledger);
    struct amount left = total_for(study, AT_END), brief = total_for(study, SHORT_LIVED);
    struct spread spread = answer_spread_of_peaks(ledger);
    uint64_t peak = ledger->level.peak, calls = counts.allocated.blocks;
    uint64_t peaks = ledger_sum_of_peaks(ledger);
    struct finding best = {.kind = "", .next = ""};
    int culprit = AT_PEAK;

    offer(&best, 0.25, "peak", "top --at peak", "the heap peaks at %s", BYTES(peak));
    if (offer(&best,
              calls < 100000 || !study_doubts(study).has_lifetimes ? 0
                                                                   : ratio(brief.blocks, calls) / 2,
              "churn", "churn", "%s of the %s blocks are freed within %s",
              SHARE(brief.blocks, calls), COUNT(calls), TIME(ledger->short_life)))
        culprit = SHORT_LIVED;
    if (offer(&best, MIN(ratio(left.bytes, peaks), 1), "leak", "leaks", "%s in %s block%s %s",
              BYTES(left.bytes), COUNT(left.blocks), left.blocks == 1 ? " is" : "s are",
              !study_has_finished(study) ? "live when the trace ends"
              : study_is_complete(study) ? "never freed"
                                         : "not seen to be freed"))
        culprit = AT_END;
    /* Memory that is free because the program has cleaned up is no fragmentation, and the gaps
     * between blocks that a filter or the trace leaves out say nothing of the rest. */
    bool is_over = question->at.kind == MOMENT_END && study_has_finished(study);
    if (!is_over && !ledger_is_filtered(ledger) && study_is_complete(study) &&
        holdings->free.bytes > MAX(2 * holdings->live.bytes, WORTH_TELLING) &&
        holdings->free.blocks >= 100 &&
        offer(&best, MIN(ratio(holdings->free.bytes, peaks), 1), "fragmentation", "pages",
              "%s lie free in %s gaps between only %s of live blocks", BYTES(holdings->free.bytes),
              COUNT(holdings->free.blocks), BYTES(holdings->live.bytes)))
        culprit = -1;
    if (spread.is_of_ranks && spread.most - spread.mean > WORTH_TELLING &&
        offer(&best, 2 * (1 - ratio(spread.mean, spread.most)), "imbalance", "ranks",
              "%s peaks at %s, %.2f times the mean of the ranks",
              process_phrase(spread.largest->process).text, BYTES(spread.most),
              ratio(spread.most, spread.mean)))
        culprit = -1;
    if (counts.repeated && study_is_complete(study) &&
        offer(&best, 3, "double_free", "block ADDRESS", "%s block%s freed twice, the first at %s",
              COUNT(counts.repeated), counts.repeated == 1 ? " is" : "s are",
              words_for(UNIT_ADDRESS, ledger->first_repeated).text))
        culprit = -1;
    if (culprit >= 0)
        name_culprit(question, &best, (enum aspect)culprit);
    size_t used = strlen(best.text);
    if (study_is_sampled(study) && strcmp(best.kind, "double_free") != 0)
        snprintf(best.text + used, sizeof best.text - used, " (estimated)");
    return best;
}

static void put_sites(struct question *question, const char *key, const char *title,
                      enum aspect aspect)
{
    const struct heading headings[] = {
        {"bytes", title, UNIT_BYTES},
        {"blocks", aspect == BY_CALLS ? "calls" : "blocks", UNIT_COUNT},
        {"share", "share", UNIT_SHARE}};
    struct shares shares = rank_sites(question, aspect, false);

    sheet_break(question->sheet);
    answer_shares(question->sheet, key, &shares, headings, COUNT_OF(headings),
                  question->has_limit ? question->limit : ROWS, false);
    shares_free(&shares);
}

static void put_totals(const struct question *question, const struct holdings *holdings)
{
    const struct study *study = question->study;
    const struct ledger *ledger = &study->whole.ledger;
    struct amount allocated = ledger_counts(ledger).allocated;
    bool is_sampled = study_is_sampled(study);
    struct resident_peaks resident = answer_resident_peaks(study);

    study_note_outside(study, &question->sheet->notes, holdings);
    sheet_say(question->sheet, "%s allocation%s of %s in all; peak %s after %s",
              COUNT(allocated.blocks), PLURAL(allocated.blocks), BYTES(allocated.bytes),
              BYTES(ledger->level.peak), TIME(study_elapsed(study, ledger->level.peak_time)));
    sheet_say(question->sheet, "%s live in %s block%s %s; %s %s%s%s", BYTES(holdings->live.bytes),
              COUNT(holdings->live.blocks), PLURAL(holdings->live.blocks), study_when(study).text,
              is_sampled ? "free space" : BYTES(holdings->free.bytes),
              is_sampled ? "unknown" : "free", holdings->resident ? ", resident " : "",
              holdings->resident ? BYTES(holdings->resident) : "");
    if (resident.largest && ledger->members.count > 1)
        sheet_say(question->sheet, "resident peaks of %s in all, the highest %s in %s",
                  BYTES(resident.sum), BYTES(resident.most), process_phrase(resident.largest).text);
    else if (resident.largest)
        sheet_say(question->sheet, "resident peak %s", BYTES(resident.at_once));
}

/* Following its pointers would take longer than all the rest, so this only says that there is one.
 */
static void note_snapshot(const struct question *question)
{
    const struct subject *subject = &question->study->subject;

    if (question->study->whole.ledger.is_mappings)
        return;
    for (size_t i = 0; i < subject->input->processes.count; i++) {
        const struct process *process = subject->input->processes.items[i];

        if (process->snapshot_chunks.count && filter_wants_process(subject->filter, process)) {
            notes_add(&question->sheet->notes, "there is a snapshot: litl_heap leaks FILE shows "
                                               "what is lost, and types what holds the rest.");
            return;
        }
    }
}

int answer_overview(struct question *question)
{
    struct sheet *sheet = question->sheet;
    int result = question_visit(question);

    if (result)
        return result;
    struct holdings holdings = study_holdings(question->study, true);
    struct finding finding = answer_finding(question, &holdings);
    bool has_others = question->study->whole.ledger.members.count > 1;

    note_snapshot(question);
    sheet->width = NAME_WIDTH;
    answer_alerts(question);
    answer_failures(question);
    sheet_break(sheet);
    sheet_say(sheet, "Biggest finding: %s.", finding.text);
    answer_hint(question, &finding);
    sheet_string(sheet, "finding", finding.text);
    sheet_string(sheet, "finding_kind", finding.kind);
    sheet_break(sheet);
    (sheet->is_json ? answer_figures : put_totals)(question, &holdings);
    put_sites(question, "peak_sites", "at the peak", AT_PEAK);
    put_sites(question, "live_sites", question->at.kind == MOMENT_END ? "at the end" : "live then",
              AT_MOMENT);
    if (sheet->is_json || !has_others)
        put_sites(question, "busy_sites", "allocated", BY_CALLS);
    if (sheet->is_json || has_others) {
        sheet_break(sheet);
        answer_members(question, question->has_limit ? question->limit : ROWS);
    }
    return 0;
}
