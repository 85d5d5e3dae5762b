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
    view_shares(view, "sites", shares, headings, count, query->limit, true);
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
    struct heap_churn churn = heap_churn(query->analysis, query->calls);
    uint64_t calls = churn.allocations;

    view_number(view, "allocations", UNIT_COUNT, calls);
    view_number(view, "within_ns", UNIT_TIME, churn.short_life);
    view_say(view, "Short-lived blocks, freed within %s: %s of %s (%s)", TIME(churn.short_life),
             COUNT(churn.short_lived.totals[0]), COUNT(calls),
             SHARE(churn.short_lived.totals[0], calls));
    put_section(query, "short_lived", &churn.short_lived, blocks, COUNT_OF(blocks));
    view_break(view);
    view_say(view, "Growth by realloc: %s call%s moved %s", COUNT(churn.grown.totals[0]),
             PLURAL(churn.grown.totals[0]), BYTES(churn.grown.totals[1]));
    put_section(query, "realloc_growth", &churn.grown, growths, COUNT_OF(growths));
    view_break(view);
    view_say(view, "Blocks freed by another thread: %s (%s)", COUNT(churn.cross_thread.totals[0]),
             SHARE(churn.cross_thread.totals[0], calls));
    put_section(query, "cross_thread", &churn.cross_thread, blocks, COUNT_OF(blocks));
    return 0;
}
