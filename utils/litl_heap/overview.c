/* litl_heap with no command: one screen, which begins with what matters most. */
#include "config.h"

#include <stdarg.h>
#include <stdio.h>

#include "utils/litl_heap/heap_command.h"

#define ROWS 3
#define NAME_WIDTH 64
#define WORTH_TELLING ((uint64_t)64 << 10)

enum aspect { AT_PEAK, AT_MOMENT, AT_END, BY_CALLS, SHORT_LIVED };

static struct amount amount_for(const struct heap_analysis *analysis,
                                const struct stack_total *stack_total, enum aspect aspect)
{
    if (aspect == AT_PEAK)
        return live_heap_at_peak(&analysis->whole.live_heap, stack_total);
    if (aspect == AT_MOMENT || aspect == AT_END)
        return replay_live(aspect == AT_END ? &analysis->whole : analysis->state, stack_total);
    return aspect == BY_CALLS ? stack_total->allocated : stack_total->short_lived;
}

/* Each share has its bytes and its blocks. */
static struct shares rank_sites(const struct query *query, enum aspect aspect, bool keeps_parts)
{
    const struct heap_analysis *analysis = query->analysis;
    struct shares shares = {
        .calls = query->calls, .order = aspect >= BY_CALLS, .keeps_parts = keeps_parts};

    FOR_EACH_STACK_TOTAL(stack_total, aspect == AT_MOMENT ? &analysis->state->live_heap
                                                          : &analysis->whole.live_heap)
    {
        struct amount amount = amount_for(analysis, stack_total, aspect);

        shares_add(&shares, &stack_total->origin,
                   (uint64_t[SHARE_VALUES]){amount.bytes, amount.blocks});
    }
    shares_sort(&shares);
    return shares;
}

static struct amount total_for(const struct heap_analysis *analysis, enum aspect aspect)
{
    struct amount total = {0};

    FOR_EACH_STACK_TOTAL(stack_total, &analysis->whole.live_heap)
    amount_add(&total, amount_for(analysis, stack_total, aspect));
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

static void name_culprit(const struct query *query, struct finding *finding, enum aspect aspect)
{
    struct shares shares = rank_sites(query, aspect, true);
    size_t used = strlen(finding->text);

    if (shares.list.count)
        snprintf(finding->text + used, sizeof finding->text - used, ", %s from %.300s",
                 SHARE(shares.list.items->values[shares.order], shares.totals[shares.order]),
                 view_location_text(query->view, shares.list.items->site));
    command_suggest_skip(query->view, &shares);
    shares_free(&shares);
}

static double ratio(uint64_t part, uint64_t whole)
{
    return (double)share_of(part, whole) / 1e6;
}

/* Weights are parts of the processes' own peaks, so that findings about memory compare. A peak that
 * is only a peak weighs a quarter, and churn, which costs time, at most a half. */
struct finding command_finding(const struct query *query, const struct holdings *holdings)
{
    const struct heap_analysis *analysis = query->analysis;
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    struct counts counts = live_heap_counts(live_heap);
    struct amount left = total_for(analysis, AT_END), brief = total_for(analysis, SHORT_LIVED);
    struct spread spread = command_spread_of_peaks(live_heap);
    uint64_t peak = live_heap->level.peak, calls = counts.allocated.blocks;
    uint64_t peaks = live_heap_sum_of_peaks(live_heap);
    struct finding best = {.kind = "", .next = ""};
    int culprit = AT_PEAK;

    offer(&best, 0.25, "peak", "top --at peak", "the heap peaks at %s", BYTES(peak));
    if (offer(&best,
              calls < 100000 || !analysis_warnings(analysis).has_lifetimes
                  ? 0
                  : ratio(brief.blocks, calls) / 2,
              "churn", "churn", "%s of the %s blocks are freed within %s",
              SHARE(brief.blocks, calls), COUNT(calls), TIME(live_heap->short_life)))
        culprit = SHORT_LIVED;
    if (offer(&best, MIN(ratio(left.bytes, peaks), 1), "leak", "leaks", "%s in %s block%s %s",
              BYTES(left.bytes), COUNT(left.blocks), left.blocks == 1 ? " is" : "s are",
              !analysis_has_finished(analysis) ? "live when the trace ends"
              : analysis_is_complete(analysis) ? "never freed"
                                               : "not seen to be freed"))
        culprit = AT_END;
    /* Memory that is free because the program has cleaned up is no fragmentation, and the gaps
     * between blocks that a filter or the trace leaves out say nothing of the rest. */
    bool is_over = query->at.kind == MOMENT_END && analysis_has_finished(analysis);
    if (!is_over && !live_heap_is_filtered(live_heap) && analysis_is_complete(analysis) &&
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
    if (counts.repeated && analysis_is_complete(analysis) &&
        offer(&best, 3, "double_free", "block ADDRESS", "%s block%s freed twice, the first at %s",
              COUNT(counts.repeated), counts.repeated == 1 ? " is" : "s are",
              words_for(UNIT_ADDRESS, live_heap->first_repeated).text))
        culprit = -1;
    if (culprit >= 0)
        name_culprit(query, &best, (enum aspect)culprit);
    size_t used = strlen(best.text);
    if (analysis_is_sampled(analysis) && strcmp(best.kind, "double_free") != 0)
        snprintf(best.text + used, sizeof best.text - used, " (estimated)");
    return best;
}

static void put_sites(struct query *query, const char *key, const char *title, enum aspect aspect)
{
    const struct heading headings[] = {
        {"bytes", title, UNIT_BYTES},
        {"blocks", aspect == BY_CALLS ? "calls" : "blocks", UNIT_COUNT},
        {"share", "share", UNIT_SHARE}};
    struct shares shares = rank_sites(query, aspect, false);

    view_break(query->view);
    command_shares(query->view, key, &shares, headings, COUNT_OF(headings),
                   query->has_limit ? query->limit : ROWS, false);
    shares_free(&shares);
}

static void put_totals(const struct query *query, const struct holdings *holdings)
{
    const struct heap_analysis *analysis = query->analysis;
    const struct live_heap *live_heap = &analysis->whole.live_heap;
    struct amount allocated = live_heap_counts(live_heap).allocated;
    bool is_sampled = analysis_is_sampled(analysis);
    struct resident_peaks resident = command_resident_peaks(analysis);
    const char *bound = resident.is_lower_bound ? "no less than " : "";

    analysis_note_outside(analysis, &query->view->notes, holdings);
    view_say(query->view, "%s allocation%s of %s in all; peak %s after %s", COUNT(allocated.blocks),
             PLURAL(allocated.blocks), BYTES(allocated.bytes), BYTES(live_heap->level.peak),
             TIME(analysis_elapsed(analysis, live_heap->level.peak_time)));
    view_say(query->view, "%s live in %s block%s %s; %s %s%s%s", BYTES(holdings->live.bytes),
             COUNT(holdings->live.blocks), PLURAL(holdings->live.blocks),
             analysis_when(analysis).text, is_sampled ? "free space" : BYTES(holdings->free.bytes),
             is_sampled ? "unknown" : "free", holdings->resident ? ", resident " : "",
             holdings->resident ? BYTES(holdings->resident) : "");
    if (resident.largest && live_heap->members.count > 1)
        view_say(query->view, "resident peaks of %s%s in all, the highest %s in %s", bound,
                 BYTES(resident.sum), BYTES(resident.most), process_phrase(resident.largest).text);
    else if (resident.largest)
        view_say(query->view, "resident peak %s%s", bound, BYTES(resident.at_once));
}

/* Following its pointers would take longer than all the rest, so this only says that there is one.
 */
static void note_snapshot(const struct query *query)
{
    const struct subject *subject = &query->analysis->subject;

    if (query->analysis->whole.live_heap.is_mappings)
        return;
    for (size_t i = 0; i < subject->input->processes.count; i++) {
        const struct process *process = subject->input->processes.items[i];

        if (process->snapshot_chunks.count && filter_wants_process(subject->filter, process)) {
            notes_add(&query->view->notes, "there is a snapshot: litl_heap leaks FILE shows "
                                           "what is lost, and types what holds the rest.");
            return;
        }
    }
}

int command_overview(struct query *query)
{
    struct view *view = query->view;
    int result = query_visit(query);

    if (result)
        return result;
    struct holdings holdings = analysis_holdings(query->analysis, true);
    struct finding finding = command_finding(query, &holdings);
    bool has_others = query->analysis->whole.live_heap.members.count > 1;

    note_snapshot(query);
    view->width = NAME_WIDTH;
    command_alerts(query);
    command_failures(query);
    view_break(view);
    view_say(view, "Biggest finding: %s.", finding.text);
    command_hint(query, &finding);
    view_string(view, "finding", finding.text);
    view_string(view, "finding_kind", finding.kind);
    view_break(view);
    (view->is_json ? command_figures : put_totals)(query, &holdings);
    put_sites(query, "peak_sites", "at the peak", AT_PEAK);
    put_sites(query, "live_sites", query->at.kind == MOMENT_END ? "at the end" : "live then",
              AT_MOMENT);
    if (view->is_json || !has_others)
        put_sites(query, "busy_sites", "allocated", BY_CALLS);
    if (view->is_json || has_others) {
        view_break(view);
        command_members(query, query->has_limit ? query->limit : ROWS);
    }
    return 0;
}
