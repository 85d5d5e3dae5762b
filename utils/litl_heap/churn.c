/* litl_heap churn: allocations that cost time more than memory. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

static void put_section(struct query *query, const char *key, struct shares *shares,
                        const struct heading *headings, size_t count)
{
    struct view *view = query->view;

    view_begin(view, key, '{');
    for (size_t i = 0; i < 2; i++)
        view_number(view, headings[i].key, headings[i].unit, shares->totals[i]);
    command_shares(view, "sites", shares, headings, count, query->limit, true);
    view_end(view, '}');
    shares_free(shares);
}

int command_churn(struct query *query)
{
    static const struct heading blocks[] = {{"blocks", "blocks", UNIT_COUNT},
                                            {"bytes", "bytes", UNIT_BYTES},
                                            {"share", "share", UNIT_SHARE}};
    static const struct heading growths[] = {{"reallocations", "reallocs", UNIT_COUNT},
                                             {"bytes_moved", "moved", UNIT_BYTES},
                                             {"most_in_a_row", "in a row", UNIT_COUNT}};
    struct view *view = query->view;
    struct shares brief = {.calls = query->calls, .keeps_parts = true}, foreign = brief,
                  grown = brief;
    int result = query_visit(query);

    if (result)
        return result;
    const struct live_heap *live_heap = &query->analysis->state->live_heap;
    uint64_t calls = live_heap_counts(live_heap).allocated.blocks;
    grown.largest = 1 << 2;
    FOR_EACH_STACK_TOTAL(at, live_heap)
    {
        shares_add(&brief, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->short_lived.blocks, at->short_lived.bytes});
        shares_add(&grown, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->grown.blocks, at->grown.bytes, at->longest_growth});
        shares_add(&foreign, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->freed_elsewhere.blocks, at->freed_elsewhere.bytes});
    }
    view_number(view, "allocations", UNIT_COUNT, calls);
    view_number(view, "within_ns", UNIT_TIME, live_heap->short_life);
    view_say(view, "Short-lived blocks, freed within %s: %s of %s (%s)",
             TIME(live_heap->short_life), COUNT(brief.totals[0]), COUNT(calls),
             SHARE(brief.totals[0], calls));
    put_section(query, "short_lived", &brief, blocks, COUNT_OF(blocks));
    view_break(view);
    view_say(view, "Growth by realloc: %s call%s moved %s", COUNT(grown.totals[0]),
             PLURAL(grown.totals[0]), BYTES(grown.totals[1]));
    put_section(query, "realloc_growth", &grown, growths, COUNT_OF(growths));
    view_break(view);
    view_say(view, "Blocks freed by another thread: %s (%s)", COUNT(foreign.totals[0]),
             SHARE(foreign.totals[0], calls));
    put_section(query, "cross_thread", &foreign, blocks, COUNT_OF(blocks));
    return 0;
}
