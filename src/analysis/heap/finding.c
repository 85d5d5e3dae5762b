/* Weighs what could be said about a run, and picks what matters most. */
#include "config.h"

#include "analysis/heap/results.h"

#define WORTH_TELLING ((uint64_t)64 << 10)

static double ratio(uint64_t part, uint64_t whole)
{
    return (double)share_of(part, whole) / 1e6;
}

/* Adds what is left to the finding, or with shares to those. */
static void sum_left(const struct heap_analysis *analysis, struct leak_owners *owners,
                     struct finding *finding, struct shares *shares)
{
    FOR_EACH_STACK_TOTAL (at, &analysis->whole.live_heap) {
        struct amount live = replay_live(&analysis->whole, at);

        if (!live.blocks)
            continue;
        struct leak_owner owner = leak_owner_find(owners, &at->origin);
        if (!shares)
            amount_add(owner.runtime ? &finding->kept : &finding->left, live);
        else if (!owner.runtime)
            shares_add(shares, &owner.origin, (uint64_t[SHARE_VALUES]){live.bytes, live.blocks});
    }
}

static void blame_site(const struct heap_analysis *analysis, struct leak_owners *owners,
                       struct finding *finding)
{
    static const uint8_t figures[][SHARE_VALUES] = {
        [FINDING_PEAK] = {OF_RUN | PEAK_BYTES, OF_RUN | PEAK_BLOCKS},
        [FINDING_CHURN] = {OF_RUN | SHORT_LIVED_BLOCKS, OF_RUN | SHORT_LIVED_BYTES}};
    struct shares shares = {owners->calls, .keeps_parts = true};

    if (finding->kind == FINDING_LEAK) {
        sum_left(analysis, owners, finding, &shares);
        shares_sort(&shares);
    } else {
        heap_sites(analysis, &shares, figures[finding->kind]);
    }
    if (shares.list.count) {
        finding->site = shares.list.items->site;
        finding->share = share_of(shares.list.items->values[0], shares.totals[0]);
        finding->site_is_wrapper = shares_likely_wrapper(&shares);
    }
    shares_free(&shares);
}

static struct finding sum_stacks(const struct heap_analysis *analysis, struct leak_owners *owners)
{
    struct finding finding = {0};

    FOR_EACH_STACK_TOTAL (at, &analysis->whole.live_heap)
        finding.short_lived += at->short_lived.blocks;
    sum_left(analysis, owners, &finding, NULL);
    return finding;
}

/* Weights are parts of the processes' own peaks, so that findings about memory compare. A peak that
 * is only a peak weighs a quarter, and churn, which costs time, at most a half. */
struct finding heap_finding(const struct heap_analysis *analysis, struct calls *calls,
                            const struct heap_summary *summary)
{
    struct warnings warnings = analysis_warnings(analysis);
    struct leak_owners owners = leak_owners_new(analysis, calls);

    /* Of a run that has not ended, the question is what holds the memory, whoever that is. */
    owners.counts_runtimes |= !warnings.has_finished;
    struct finding finding = sum_stacks(analysis, &owners);
    const struct holdings *held = &summary->holdings;
    const struct spread *spread = &summary->of_peaks;
    uint64_t blocks = summary->counts.allocated.blocks;
    /* Memory that is free because the program has cleaned up is no fragmentation, and the gaps
     * between blocks that a filter or the trace leaves out say nothing of the rest. */
    bool is_fragmented = !(analysis->moment->kind == MOMENT_END && warnings.has_finished) &&
                         !warnings.is_filtered && !warnings.gaps && held->free.blocks >= 100 &&
                         held->free.bytes > MAX(2 * held->live.bytes, WORTH_TELLING);
    bool is_uneven = spread->is_of_ranks && spread->most - spread->mean > WORTH_TELLING;
    const double weights[] = {
        [FINDING_PEAK] = 0.25,
        [FINDING_CHURN] =
            blocks >= 100000 && warnings.has_lifetimes ? ratio(finding.short_lived, blocks) / 2 : 0,
        [FINDING_LEAK] = MIN(ratio(finding.left.bytes, summary->sum_of_peaks), 1),
        [FINDING_FRAGMENTATION] =
            is_fragmented ? MIN(ratio(held->free.bytes, summary->sum_of_peaks), 1) : 0,
        [FINDING_IMBALANCE] = is_uneven ? 2 * (1 - ratio(spread->mean, spread->most)) : 0,
        [FINDING_DOUBLE_FREE] = summary->counts.repeated && !warnings.gaps ? 3 : 0};

    for (unsigned kind = 0; kind < COUNT_OF(weights); kind++)
        if (weights[kind] > weights[finding.kind])
            finding.kind = kind;
    if (finding.kind <= FINDING_LEAK)
        blame_site(analysis, &owners, &finding);
    leak_owners_free(&owners);
    return finding;
}
