/* litl_heap top: call sites, as a table or a tree. */
#include "config.h"

#include "analysis/heap/tree.h"
#include "utils/litl_heap/heap_command.h"

/* A branch with less than this many millionths is left out, unless all rows are asked for. */
#define SMALLEST_BRANCH 10000
#define TREE_DEPTH_MAX 256

/* The row's figures are the whole site's, so a stack that has only some of them says so. */
static void put_heaviest_stack(struct view *view, const struct shares *shares,
                               const struct share *share, const struct heading *heading)
{
    struct shares stacks = shares_of_site(shares, share->site);
    const struct share *heaviest = stacks.list.count ? stacks.list.items : share;
    bool is_count = heading->unit == UNIT_COUNT;

    if (stacks.list.count > 1 && view->depth != 1)
        view_remark(view, "(the heaviest of %s stacks, with %s%s%s)", COUNT(stacks.list.count),
                    words_for(heading->unit, heaviest->values[0]).text, is_count ? " " : "",
                    is_count ? heading->title : "");
    view_stack(view, shares->calls, &heaviest->origin);
    shares_free(&stacks);
}

void command_shares(struct view *view, const char *key, struct shares *shares,
                    const struct heading *headings, size_t count, size_t limit, bool with_stacks)
{
    shares_sort(shares);
    limit = MIN(limit, shares->list.count);
    view_table(view, key, headings, count, "site");
    for (const struct share *at = shares->list.items; at && at < shares->list.items + limit; at++) {
        uint64_t values[SHARE_VALUES + 1];

        for (size_t i = 0, n = 0; i < count; i++)
            values[i] = headings[i].unit == UNIT_SHARE
                            ? share_of(at->values[shares->order], shares->totals[shares->order])
                            : at->values[n++];
        view_row(view, values);
        view_site(view, at->site);
        if (with_stacks)
            put_heaviest_stack(view, shares, at, &headings[shares->order]);
        view_end_row(view);
    }
    view_end_table(view, with_stacks ? shares->list.count - limit : 0);
    if (!shares->list.count)
        view_say(view, "  (none)");
}

struct branches {
    struct view *view;
    const struct tree *tree;
    struct branch {
        uint32_t node, parent;
        uint64_t value;
    } * sorted; /* by parent, and then the largest first */
    size_t count, *first_child;
    uint64_t smallest;
};

static int compare_branches(const void *a, const void *b)
{
    const struct branch *first = a, *second = b;

    if (first->parent != second->parent)
        return larger_first(second->parent, first->parent);
    return first->value != second->value ? larger_first(first->value, second->value)
                                         : larger_first(second->node, first->node);
}

static void put_children(const struct branches *all, uint32_t parent, size_t level)
{
    struct view *view = all->view;

    for (const struct branch *at = all->sorted + all->first_child[parent];
         at < all->sorted + all->count && at->parent == parent && at->value >= all->smallest;
         at++) {
        view_row(view, (uint64_t[]){at->value, share_of(at->value, all->tree->nodes.items->value),
                                    all->tree->nodes.items[at->node].count});
        view_indent(view, level);
        if (all->tree->has_counts)
            view_name(view, "type",
                      view_location_text(view, all->tree->nodes.items[at->node].location));
        else
            view_site(view, all->tree->nodes.items[at->node].location);
        if (!view->is_json)
            view_end_row(view);
        view_begin(view, "children", '[');
        if (level + 1 < (view->depth ? MIN(view->depth, TREE_DEPTH_MAX) : TREE_DEPTH_MAX))
            put_children(all, at->node, level + 1);
        view_end(view, ']');
        view_end(view, '}');
    }
}

void command_tree(struct view *view, const char *key, const struct tree *tree,
                  const struct heading *heading, bool is_whole)
{
    const struct heading headings[] = {
        *heading, {"share", "share", UNIT_SHARE}, {"blocks", "blocks", UNIT_COUNT}};
    must(!tree->has_failed);
    uint64_t total = tree->nodes.items->value;
    struct branches all = {view,
                           tree,
                           must_alloc(tree->nodes.count, sizeof *all.sorted),
                           tree->nodes.count - 1,
                           must_alloc(tree->nodes.count, sizeof *all.first_child),
                           is_whole ? 1 : MAX(total / (1000000 / SMALLEST_BRANCH), 1)};

    for (uint32_t i = 0; i < all.count; i++)
        all.sorted[i] =
            (struct branch){i + 1, tree->nodes.items[i + 1].parent, tree->nodes.items[i + 1].value};
    qsort(all.sorted, all.count, sizeof *all.sorted, compare_branches);
    for (size_t i = all.count; i-- > 0;)
        all.first_child[all.sorted[i].parent] = i;
    view_table(view, key, headings, 2 + tree->has_counts, "");
    put_children(&all, 0, 0);
    view_end_table(view, 0);
    if (all.smallest > 1)
        view_say(view, "Branches under 1%% are left out; --limit=0 shows them.");
    free(all.sorted);
    free(all.first_child);
}

static const struct heading headings[] = {{"live_bytes", "live", UNIT_BYTES},
                                          {"live_blocks", "blocks", UNIT_COUNT},
                                          {"bytes_allocated", "allocated", UNIT_BYTES},
                                          {"allocations", "calls", UNIT_COUNT},
                                          {"share", "share", UNIT_SHARE}};

int command_top(struct query *query)
{
    static const char *const titles[] = {"live bytes", "bytes allocated so far", "calls so far"};
    struct view *view = query->view;
    struct shares shares = {query->calls, .order = query->measure + (query->measure > 0),
                            .keeps_parts = true};
    struct tree tree = {.is_bottom_up = query->tree == TREE_BOTTOM_UP};
    int result = query_visit(query);

    if (result)
        return result;
    const struct replay *state = query->analysis->state;
    uint64_t total = 0;
    FOR_EACH_STACK_TOTAL(stack_total, &state->live_heap)
    {
        struct amount live = replay_live(state, stack_total);
        uint64_t values[SHARE_VALUES] = {live.bytes, live.blocks, stack_total->allocated.bytes,
                                         stack_total->allocated.blocks};

        total += values[shares.order];
        if (!query->tree) {
            shares_add(&shares, &stack_total->origin, values);
        } else if (values[shares.order]) {
            tree_count(&tree, tree_add(&tree, query->calls, &stack_total->origin),
                       values[shares.order], 0);
        }
    }
    view_say(view, "Call sites by %s %s: %s in all", titles[query->measure],
             analysis_when(query->analysis).text,
             words_for(headings[shares.order].unit, total).text);
    view_break(view);
    view_number(view, "total", UNIT_COUNT, total);
    if (query->tree) {
        tree_sum(&tree);
        command_tree(view, "tree", &tree, &headings[shares.order], query->limit == SIZE_MAX);
    } else {
        shares.drops_zeros = true;
        command_shares(view, "sites", &shares, headings, COUNT_OF(headings), query->limit, true);
        command_suggest_skip(view, &shares);
    }
    tree_free(&tree);
    shares_free(&shares);
    return 0;
}
