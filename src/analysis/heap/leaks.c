/* Finds the blocks that were never freed, and whether they stay within a limit. */
#include "config.h"

#include <math.h>

#include "analysis/heap/results.h"

#define DEVIATIONS 3

void heap_leaks_find(const struct heap_analysis *analysis, struct calls *calls,
                     struct heap_leaks *leaks)
{
    const struct replay *whole = &analysis->whole;
    const struct live_heap *job = &whole->live_heap;
    struct amount *found = job->leaked ? array_alloc(job->stack_totals.count, sizeof *found)
                                       : replay_find_leaks(whole);

    *leaks = (struct heap_leaks){found, .stacks = {calls, .by_stack = true}};
    if (calls_check(calls, found) && job->leaked)
        memcpy(found, job->leaked, job->stack_totals.count * sizeof *found);
}

static void take(struct amount *from, struct amount part)
{
    *from = (struct amount){from->blocks - part.blocks, from->bytes - part.bytes};
}

void heap_leaks_sum(const struct heap_analysis *analysis, struct heap_leaks *leaks,
                    struct suppressions *suppressions, find_held_fn *find_held, void *context)
{
    const struct live_heap *heap = &analysis->whole.live_heap;

    for (size_t i = 1; leaks->by_stack_total && i < heap->stack_totals.count; i++) {
        const struct origin *origin = &heap->stack_totals.items[i].origin;
        struct amount leak = leaks->by_stack_total[i], part = leak, *held;
        struct suppression *rule = leak.blocks ? suppress_match(suppressions, origin) : NULL;

        if (leak.blocks && !rule && find_held && analysis->moment->kind == MOMENT_END &&
            (held = find_held(context, origin, &rule))) {
            part = (struct amount){MIN(held->blocks, leak.blocks), MIN(held->bytes, leak.bytes)};
            take(held, part);
        }
        if (rule) {
            amount_add(&rule->matched, part);
            amount_add(&leaks->suppressed, part);
            take(&leak, part);
        }
        shares_add(&leaks->stacks, origin, (uint64_t[SHARE_VALUES]){leak.bytes, leak.blocks});
    }
    calls_check(leaks->stacks.calls, !suppressions->has_failed);
    shares_sort(&leaks->stacks);
    free(leaks->by_stack_total);
}

/* Samples are a Poisson count of intervals. The bound is the true amount from which the estimate
 * would lie DEVIATIONS standard deviations below, or a little more. */
struct leak_check heap_check_leaks(const struct heap_analysis *analysis, unsigned gaps,
                                   uint64_t bytes, uint64_t limit)
{
    struct warnings warnings = analysis_warnings(analysis);
    const struct filter *filter = analysis->scope.filter;
    double root = sqrt((double)bytes) + DEVIATIONS * sqrt((double)warnings.sample_interval);

    return (struct leak_check){
        bytes > limit                                              ? CHECK_LEAKED
        : gaps | warnings.gaps                                     ? CHECK_INCOMPLETE
        : warnings.running                                         ? CHECK_RUNNING
        : warnings.unfinished > warnings.routine_deaths            ? CHECK_UNFINISHED
        : warnings.goes_on && !filter->until.is_set                ? CHECK_GOES_ON
        : warnings.lacks_blocks && !warnings.is_filtered           ? CHECK_LACKS_BLOCKS
        : warnings.is_filtered && !warnings_have_blocks(&warnings) ? CHECK_NOTHING_CHOSEN
        : warnings.sample_interval && root * root > (double)limit  ? CHECK_SAMPLED
                                                                   : CHECK_PASSED,
        warnings.sample_interval, (uint64_t)MIN(root * root, 1e18)};
}
