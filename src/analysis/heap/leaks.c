/* Finds the blocks that were never freed, and whether they stay within a limit. */
#include "config.h"

#include "analysis/common/estimates.h"
#include "analysis/heap/results.h"

void heap_leaks_find(const struct heap_analysis *analysis, struct calls *calls,
                     struct heap_leaks *leaks)
{
    const struct replay *whole = &analysis->whole;
    const struct live_heap *job = &whole->live_heap;
    struct amount *found = job->leaked ? array_alloc(job->stack_totals.count, sizeof *found)
                                       : replay_find_leaks(whole);

    *leaks = (struct heap_leaks){found, leak_owners_new(analysis, calls),
                                 .stacks = {calls, .by_stack = true},
                                 .all_stacks = {calls, .by_stack = true}};
    if (calls_check(calls, found) && job->leaked)
        memcpy(found, job->leaked, job->stack_totals.count * sizeof *found);
}

static void take(struct amount *from, struct amount part)
{
    *from = (struct amount){from->blocks - part.blocks, from->bytes - part.bytes};
}

/* Gives the program's part. */
static struct amount add_leak(struct heap_leaks *leaks, const struct origin *origin,
                              struct amount leak)
{
    struct leak_owner owner = leak_owner_find(&leaks->owners, origin);

    amount_add(&leaks->by_owner[owner.runtime], leak);
    if (owner.is_unnamed)
        amount_add(&leaks->unnamed, leak);
    if (leaks->wants_all_stacks)
        shares_add(
            &leaks->all_stacks, origin,
            (uint64_t[SHARE_VALUES]){leak.bytes, leak.blocks, owner.runtime ? leak.bytes : 0});
    if (leaks->wants_stacks && !owner.runtime)
        shares_add(&leaks->stacks, &owner.origin,
                   (uint64_t[SHARE_VALUES]){leak.bytes, leak.blocks});
    return owner.runtime ? (struct amount){0} : leak;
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
        leaks->by_stack_total[i] = leak.blocks | leak.bytes ? add_leak(leaks, origin, leak) : leak;
    }
    calls_check(leaks->stacks.calls, !suppressions->has_failed);
    shares_sort(&leaks->stacks);
    shares_sort(&leaks->all_stacks);
}

void heap_leaks_free(struct heap_leaks *leaks)
{
    free(leaks->by_stack_total);
    leak_owners_free(&leaks->owners);
    shares_free(&leaks->stacks);
    shares_free(&leaks->all_stacks);
}

struct leak_check heap_check_leaks(const struct heap_analysis *analysis, unsigned gaps,
                                   uint64_t bytes, uint64_t limit)
{
    struct warnings warnings = analysis_warnings(analysis);
    const struct filter *filter = analysis->scope.filter;
    uint64_t most = estimate_most((struct estimate){bytes, warnings.sample_interval});

    return (struct leak_check){bytes > limit                                    ? CHECK_LEAKED
                               : gaps | warnings.gaps                           ? CHECK_INCOMPLETE
                               : warnings.running                               ? CHECK_RUNNING
                               : warnings.unfinished > warnings.routine_deaths  ? CHECK_UNFINISHED
                               : warnings.goes_on && !filter->until.is_set      ? CHECK_GOES_ON
                               : warnings.lacks_blocks && !warnings.is_filtered ? CHECK_LACKS_BLOCKS
                               : warnings.is_filtered && !warnings_have_blocks(&warnings)
                                   ? CHECK_NOTHING_CHOSEN
                               : most > limit ? CHECK_SAMPLED
                                              : CHECK_PASSED,
                               warnings.sample_interval, most};
}
