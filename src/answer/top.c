/* litl_heap top: call sites, as a table or a tree. */
#include "config.h"

#include "answer/answer.h"
#include "heap/tree.h"

/* A branch with less than this many millionths is left out, unless all rows are asked for. */
#define SMALLEST_BRANCH 10000
#define TREE_DEPTH_MAX 256

/* The row's figures are the whole site's, so a stack that has only some of them says so. */
static void put_heaviest_stack(struct sheet *sheet, const struct shares *shares,
                               const struct share *share, const struct heading *heading)
{
    struct shares stacks = shares_of_site(shares, share->site);
    const struct share *heaviest = stacks.list.count ? stacks.list.items : share;
    bool is_count = heading->unit == UNIT_COUNT;

    if (stacks.list.count > 1 && sheet->depth != 1)
        sheet_remark(sheet, "(the heaviest of %s stacks, with %s%s%s)", COUNT(stacks.list.count),
                     words_for(heading->unit, heaviest->values[0]).text, is_count ? " " : "",
                     is_count ? heading->title : "");
    sheet_stack(sheet, &heaviest->origin);
    shares_free(&stacks);
}

void answer_shares(struct sheet *sheet, const char *key, struct shares *shares,
                   const struct heading *headings, size_t count, size_t limit, bool with_stacks)
{
    shares_sort(shares);
    limit = MIN(limit, shares->list.count);
    sheet_table(sheet, key, headings, count, "site");
    for (const struct share *at = shares->list.items; at && at < shares->list.items + limit; at++) {
        uint64_t values[SHARE_VALUES + 1];

        for (size_t i = 0, n = 0; i < count; i++)
            values[i] = headings[i].unit == UNIT_SHARE
                            ? share_of(at->values[shares->order], shares->totals[shares->order])
                            : at->values[n++];
        sheet_row(sheet, values);
        sheet_site(sheet, at->site);
        if (with_stacks)
            put_heaviest_stack(sheet, shares, at, &headings[shares->order]);
        sheet_end_row(sheet);
    }
    sheet_end_table(sheet, with_stacks ? shares->list.count - limit : 0);
    if (!shares->list.count)
        sheet_say(sheet, "  (none)");
}

struct branches {
    struct sheet *sheet;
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
    struct sheet *sheet = all->sheet;

    for (const struct branch *at = all->sorted + all->first_child[parent];
         at < all->sorted + all->count && at->parent == parent && at->value >= all->smallest;
         at++) {
        sheet_row(sheet, (uint64_t[]){at->value, share_of(at->value, all->tree->nodes.items->value),
                                      all->tree->nodes.items[at->node].count});
        sheet_indent(sheet, level);
        if (all->tree->has_counts)
            sheet_name(sheet, "type",
                       sheet_location_text(sheet, all->tree->nodes.items[at->node].location));
        else
            sheet_site(sheet, all->tree->nodes.items[at->node].location);
        if (!sheet->is_json)
            sheet_end_row(sheet);
        sheet_begin(sheet, "children", '[');
        if (level + 1 < (sheet->depth ? MIN(sheet->depth, TREE_DEPTH_MAX) : TREE_DEPTH_MAX))
            put_children(all, at->node, level + 1);
        sheet_end(sheet, ']');
        sheet_end(sheet, '}');
    }
}

void answer_tree(struct sheet *sheet, const char *key, const struct tree *tree,
                 const struct heading *heading, bool is_whole)
{
    const struct heading headings[] = {
        *heading, {"share", "share", UNIT_SHARE}, {"blocks", "blocks", UNIT_COUNT}};
    uint64_t total = tree->nodes.items->value;
    struct branches all = {sheet,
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
    sheet_table(sheet, key, headings, 2 + tree->has_counts, "");
    put_children(&all, 0, 0);
    sheet_end_table(sheet, 0);
    if (all.smallest > 1)
        sheet_say(sheet, "Branches under 1%% are left out; --limit=0 shows them.");
    free(all.sorted);
    free(all.first_child);
}

static const struct heading headings[] = {{"live_bytes", "live", UNIT_BYTES},
                                          {"live_blocks", "blocks", UNIT_COUNT},
                                          {"bytes_allocated", "allocated", UNIT_BYTES},
                                          {"allocations", "calls", UNIT_COUNT},
                                          {"share", "share", UNIT_SHARE}};

int answer_top(struct question *question)
{
    static const char *const titles[] = {"live bytes", "bytes allocated so far", "calls so far"};
    struct sheet *sheet = question->sheet;
    struct shares shares = {sheet->calls, .order = question->measure + (question->measure > 0),
                            .keeps_parts = true};
    struct tree tree = {.is_bottom_up = question->tree == TREE_BOTTOM_UP};
    int result = question_visit(question);

    if (result)
        return result;
    const struct replay *state = question->study->state;
    uint64_t total = 0;
    FOR_EACH_ACCOUNT (account, &state->ledger) {
        struct amount live = replay_live(state, account);
        uint64_t values[SHARE_VALUES] = {live.bytes, live.blocks, account->allocated.bytes,
                                         account->allocated.blocks};

        total += values[shares.order];
        if (!question->tree) {
            shares_add(&shares, &account->origin, values);
        } else if (values[shares.order]) {
            uint32_t node = tree_add(&tree, sheet->calls, &account->origin);

            tree.nodes.items[node].value += values[shares.order];
        }
    }
    sheet_say(sheet, "Call sites by %s %s: %s in all", titles[question->measure],
              study_when(question->study).text, words_for(headings[shares.order].unit, total).text);
    sheet_break(sheet);
    sheet_number(sheet, "total", UNIT_COUNT, total);
    if (question->tree) {
        tree_sum(&tree);
        answer_tree(sheet, "tree", &tree, &headings[shares.order], question->limit == SIZE_MAX);
    } else {
        shares.drops_zeros = true;
        answer_shares(sheet, "sites", &shares, headings, COUNT_OF(headings), question->limit, true);
        answer_suggest_skip(sheet, &shares);
    }
    tree_free(&tree);
    shares_free(&shares);
    return 0;
}
