/* litl_heap top: call sites, as a table or a tree. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

static const struct heading headings[] = {{"live_bytes", "live", UNIT_BYTES},
                                          {"live_blocks", "blocks", UNIT_COUNT},
                                          {"bytes_allocated", "allocated", UNIT_BYTES},
                                          {"allocations", "calls", UNIT_COUNT},
                                          {"share", "share", UNIT_SHARE}};

int command_top(struct query *query)
{
    static const char *const titles[] = {"live bytes", "bytes allocated so far", "calls so far"};
    const uint8_t *figures = FIGURES(LIVE_BYTES, LIVE_BLOCKS, ALLOCATED_BYTES, ALLOCATED_BLOCKS);
    unsigned order = query->measure + (query->measure > 0);
    struct shares shares = {query->calls, .order = order, .drops_zeros = true, .keeps_parts = true};
    struct tree tree = {.is_bottom_up = query->tree == TREE_BOTTOM_UP};
    uint64_t total = heap_total(query->analysis, figures[order]);
    struct view *view = query->view;

    view_say(view, "Call sites by %s %s: %s in all", titles[query->measure],
             analysis_when(query->analysis).text, words_for(headings[order].unit, total).text);
    view_break(view);
    view_number(view, "total", UNIT_COUNT, total);
    if (query->tree) {
        heap_tree(query->analysis, query->calls, &tree, figures[order]);
        view_tree(view, "tree", &tree, &headings[order], query->limit == SIZE_MAX);
    } else {
        heap_sites(query->analysis, &shares, figures);
        view_shares(view, "sites", &shares, headings, COUNT_OF(headings), query->limit, true);
        if (shares_likely_wrapper(&shares))
            advise_skip(view, shares.list.items->site);
    }
    tree_free(&tree);
    shares_free(&shares);
    return 0;
}
