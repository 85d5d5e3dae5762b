/* litl_heap leaks: the blocks that were never freed. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

/* For each stack total, what it had allocated by the moment and still has at the end. */
static struct amount *find_leaks(const struct replay *whole)
{
    const struct live_heap *live_heap = &whole->live_heap;
    struct amount *leaks = must_alloc(live_heap->stack_totals.count, sizeof *leaks);

    for (size_t i = 0; i < live_heap->by_end.count; i++) {
        const struct process_heap *process_heap = live_heap->by_end.items[i];
        int64_t time = replay_time_of_sought(whole, process_heap);

        if (!replay_counts(whole, process_heap) ||
            (process_heap->end < time && !replay_seeks_end(whole)))
            continue;
        for (size_t n = 0; n < process_heap->blocks.slots.count; n++) {
            const struct block *block = &process_heap->blocks.slots.items[n];

            if (block->address && block->time <= time)
                amount_add(&leaks[block->stack_total], live_heap_weigh(process_heap, block));
        }
    }
    return leaks;
}

static void put_suppressions(struct view *view, const struct suppressions *suppressions)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};

    if (!suppressions->list.count && !view->is_json)
        return;
    view_break(view);
    view_table(view, "suppressions", headings, COUNT_OF(headings), "suppressed by");
    for (size_t i = 0; i < suppressions->list.count; i++) {
        const struct suppression *at = &suppressions->list.items[i];

        view_row(view, (uint64_t[]){at->matched.bytes, at->matched.blocks});
        view_name(view, "pattern", at->pattern);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

/* Takes out of a leak what the rules suppress, and gives that. */
static struct amount suppress(struct query *query, const struct verdicts *verdicts,
                              const struct origin *origin, struct amount *leak)
{
    struct suppression *suppression = suppress_match(&query->suppressions, origin);
    struct held_blocks *held = suppression ? NULL : verdicts_held(verdicts, origin);
    struct amount part = suppression ? *leak : (struct amount){0};

    if (held && query->at.kind == MOMENT_END) {
        suppression = held->suppression;
        part = (struct amount){MIN(held->amount.blocks, leak->blocks),
                               MIN(held->amount.bytes, leak->bytes)};
        held->amount =
            (struct amount){held->amount.blocks - part.blocks, held->amount.bytes - part.bytes};
    }
    if (suppression)
        amount_add(&suppression->matched, part);
    *leak = (struct amount){leak->blocks - part.blocks, leak->bytes - part.bytes};
    return part;
}

int command_leaks(struct query *query)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"share", "share", UNIT_SHARE}};
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    struct shares shares = {query->calls, .by_stack = true};
    struct amount suppressed = {0};
    struct verdicts verdicts = {0};
    int result = analysis_finish(analysis, &query->at);

    if (result)
        return result;
    command_describe(analysis, view);
    struct amount *leaks = find_leaks(&analysis->whole);
    result = verdicts_find(&verdicts, query);
    FOR_EACH_STACK_TOTAL(stack_total, &analysis->whole.live_heap)
    {
        struct amount leak = leaks[stack_total - analysis->whole.live_heap.stack_totals.items];

        if (leak.blocks)
            amount_add(&suppressed, suppress(query, &verdicts, &stack_total->origin, &leak));
        shares_add(&shares, &stack_total->origin,
                   (uint64_t[SHARE_VALUES]){leak.bytes, leak.blocks});
    }
    free(leaks);

    uint64_t bytes = shares.totals[0], blocks = shares.totals[1];
    view_say(view, "%s%s%s: %s%s bytes in %s block%s, from %s stack%s",
             view->gaps                        ? "Not seen to be freed"
             : analysis_has_finished(analysis) ? "Never freed"
                                               : "Not freed when the trace ends",
             query->at.kind == MOMENT_END ? "" : ", of what was live ",
             query->at.kind == MOMENT_END ? "" : analysis_when(analysis).text,
             analysis_is_sampled(analysis) ? "about " : "", COUNT(bytes), COUNT(blocks),
             PLURAL(blocks), COUNT(shares.list.count), PLURAL(shares.list.count));
    view_number(view, "bytes", UNIT_BYTES, bytes);
    view_number(view, "blocks", UNIT_COUNT, blocks);
    view_number(view, "suppressed_bytes", UNIT_BYTES, suppressed.bytes);
    view_number(view, "suppressed_blocks", UNIT_COUNT, suppressed.blocks);
    if (blocks || view->is_json) {
        view_break(view);
        command_shares(view, "leaks", &shares, headings, COUNT_OF(headings), query->limit, true);
    }
    put_suppressions(view, &query->suppressions);
    shares_free(&shares);
    verdicts_write(&verdicts, query);
    verdicts_free(&verdicts);
    if (!result)
        command_check_gate(query, bytes);
    return result;
}
