/* Writes sites, stacks, and tables and trees of them. A site is in parts in JSON. */
#include "config.h"

#include "utils/common/view_sites.h"

/* A branch with less than this many millionths is left out, unless all are asked for. */
#define SMALLEST_BRANCH 10000
#define TREE_DEPTH_MAX 256

const char *view_location_label(struct view *view, const struct location *location)
{
    location_write(&view->scratch, location, true);
    location_write_variable(&view->scratch, location);
    return view_scratch_text(view);
}

const char *view_location_text(struct view *view, const struct location *location)
{
    return view_location_label(view, view->is_json ? location->whole_line : location);
}

void view_variable(struct view *view, const struct location *location)
{
    if (location->variable)
        view_string(view, "variable", location->variable);
}

static void put_fields(struct view *view, const struct location *location)
{
    if (*location->function)
        view_string(view, "function", location->function);
    if (*location->file) {
        view_string(view, "file", location->file);
        view_number(view, "line", UNIT_COUNT, location->line);
    }
    view_variable(view, location);
    if (*location->module) {
        view_string(view, "module", location->module);
        view_number(view, "offset", UNIT_ADDRESS, location->offset);
    }
}

void view_site(struct view *view, const struct location *location)
{
    view_name(view, "site", view_location_text(view, location));
    put_fields(view, location);
}

void view_stack(struct view *view, struct calls *calls, const struct origin *origin)
{
    calls_unfold(calls, origin);
    view_begin(view, "stack", '[');
    for (size_t i = 0; view->is_json && i < calls->stack.count; i++) {
        view_begin(view, NULL, '{');
        put_fields(view, calls->stack.items[i]);
        view_end(view, '}');
    }
    view_end(view, ']');
    for (size_t i = 1; !view->is_json && i < calls->stack.count; i++) {
        if (location_is_main(calls->stack.items[i - 1]))
            break;
        if (i == view->depth) {
            view_remark(view, "... %zu more", calls->stack.count - i);
            break;
        }
        view_detail(view, view_location_text(view, calls->stack.items[i]));
    }
}

/* The row's figures are the whole site's, so a stack that has only some of them says so. */
static void put_heaviest_stack(struct view *view, const struct shares *shares,
                               const struct share *share, const struct heading *heading)
{
    size_t count;
    struct share heaviest = shares_heaviest_stack(shares, share, &count);
    bool is_count = heading->unit == UNIT_COUNT;

    if (count > 1 && view->depth != 1)
        view_remark(view, "(the heaviest of %s stacks, with %s%s%s)", COUNT(count),
                    words_for(heading->unit, heaviest.values[0]).text, is_count ? " " : "",
                    is_count ? heading->title : "");
    view_stack(view, shares->calls, &heaviest.origin);
}

void view_shares(struct view *view, const char *key, const struct shares *shares,
                 const struct heading *headings, size_t count, size_t limit, bool with_stacks)
{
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

static void put_children(struct view *view, const struct tree *tree, const struct tree_link *links,
                         uint64_t smallest, uint32_t parent, size_t level)
{
    const struct tree_node *nodes = tree->nodes.items;

    for (uint32_t at = links[parent].child; at && nodes[at].value >= smallest;
         at = links[at].next) {
        view_row(view, (uint64_t[]){nodes[at].value, share_of(nodes[at].value, nodes->value),
                                    nodes[at].count});
        view_indent(view, level);
        if (tree->has_counts) {
            view_name(view, "type", view_location_text(view, nodes[at].location));
            view_variable(view, nodes[at].location);
        } else {
            view_site(view, nodes[at].location);
        }
        if (!view->is_json)
            view_end_row(view);
        view_begin(view, "children", '[');
        if (level + 1 < (view->depth ? MIN(view->depth, TREE_DEPTH_MAX) : TREE_DEPTH_MAX))
            put_children(view, tree, links, smallest, at, level + 1);
        view_end(view, ']');
        view_end(view, '}');
    }
}

void view_tree(struct view *view, const char *key, const struct tree *tree,
               const struct heading *heading, bool is_whole)
{
    const struct heading headings[] = {
        *heading, {"share", "share", UNIT_SHARE}, {"blocks", "blocks", UNIT_COUNT}};
    struct tree_link *links = tree_links(tree);

    if (!links) {
        view_fail(view);
        return;
    }
    uint64_t smallest =
        is_whole ? 1 : MAX(tree->nodes.items->value / (1000000 / SMALLEST_BRANCH), 1);
    view_table(view, key, headings, 2 + tree->has_counts, "");
    put_children(view, tree, links, smallest, 0, 0);
    view_end_table(view, 0);
    if (smallest > 1)
        view_say(view, "Branches under 1%% are left out; --limit=0 shows them.");
    free(links);
}
