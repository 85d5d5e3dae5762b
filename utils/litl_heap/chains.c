/* litl_heap locate and subs, and the retained tree: types in chains. In all of them, a run of
 * blocks of one type is one level, or a list would be as many levels as it is long. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

#define RETAINED_DEPTH_MAX 48

static void add_block(struct tree *tree, uint32_t place, const struct graph *graph, uint32_t node)
{
    if (graph_counts(graph, node)) {
        tree->nodes.items[place].value += graph->nodes.items[node].size;
        tree->nodes.items[place].count++;
    }
}

static void add_chains(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    uint32_t *above = snapshot_above(graph, snapshot_differ_in_type);

    for (uint32_t node = 0; node < graph->block_count; node++) {
        uint32_t place = 0;

        if (!graph_counts(graph, node) || !pass->matches[graph->nodes.items[node].type])
            continue;
        for (uint32_t at = node, level = 0; at != NO_NODE && level <= pass->query->levels;
             at = above[at], level++)
            place = tree_child(context, place, graph_type(graph, at)->name);
        add_block(context, place, graph, node);
    }
    free(above);
}

static int compare_chains(const void *a, const void *b)
{
    const struct tree_node *first = *(const struct tree_node *const *)a,
                           *second = *(const struct tree_node *const *)b;
    int order = larger_first(first->value, second->value);

    return order ? order : (first > second) - (first < second);
}

static void put_chain(struct view *view, const struct tree *tree, const struct tree_node *end)
{
    const struct location *names[LEVELS_MAX + 1];
    size_t count = 0;

    view_row(view, (uint64_t[]){end->value, end->count});
    for (; end->location; end = &tree->nodes.items[end->parent])
        names[count++] = end->location;
    for (size_t i = count; i-- > 0;) {
        if (i + 1 < count)
            snapshot_put_word(view, "<-");
        snapshot_put_name(view, i + 1 < count ? NULL : "type", names[i]);
        if (i + 1 == count)
            view_begin(view, "owners", '[');
    }
    view_end(view, ']');
    view_end_row(view);
}

int command_locate(struct query *query)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};
    struct view *view = query->view;
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct tree tree = {0};
    VEC(const struct tree_node *) ends = {0};
    int result = snapshot_pass_run(&pass, add_chains, &tree);

    for (size_t i = 0; i < tree.nodes.count; i++)
        if (tree.nodes.items[i].count)
            must_push(&ends, &tree.nodes.items[i]);
    vec_sort(&ends, compare_chains);
    view_say(view, "The owners of %s, %s", query->type, snapshot_pass_describe(&pass).text);
    view_string(view, "type", query->type);
    view_break(view);
    view_table(view, "chains", headings, COUNT_OF(headings), "type  <-  its owner  <-  ...");
    for (size_t i = 0; i < MIN(ends.count, query->limit); i++)
        put_chain(view, &tree, ends.items[i]);
    view_end_table(view, ends.count - MIN(ends.count, query->limit));
    free(ends.items);
    tree_free(&tree);
    return result;
}

/* Level by level, so that a block that is held in several ways stands at the nearest. */
static void add_holdings(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    struct tree *tree = context;
    uint32_t *places = must_alloc(graph->nodes.count, sizeof *places);
    uint32_t *queue = must_alloc(graph->nodes.count, sizeof *queue);
    size_t start = 0, end = 0;

    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (pass->matches[graph->nodes.items[node].type])
            places[queue[end++] = node] = tree_child(tree, 0, graph_type(graph, node)->name);
    for (size_t level = 0; level < pass->query->levels; level++) {
        size_t level_end = end;

        for (size_t at = start; at < end; at++) {
            graph_prefetch(graph, queue, at, end);
            FOR_EACH_EDGE (edge, graph, queue[at]) {
                if (places[edge->target] || edge->is_denied)
                    continue;
                bool is_run = !snapshot_differ_in_type(graph, queue[at], edge->target);
                if (at < level_end || is_run)
                    places[queue[end++] = edge->target] =
                        is_run ? places[queue[at]]
                               : tree_child(tree, places[queue[at]],
                                            graph_type(graph, edge->target)->name);
            }
        }
        start = level_end;
    }
    for (size_t at = 0; at < end; at++)
        add_block(tree, places[queue[at]], graph, queue[at]);
    free(places);
    free(queue);
}

int command_subs(struct query *query)
{
    struct view *view = query->view;
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct tree tree = {.has_counts = true};
    int result = snapshot_pass_run(&pass, add_holdings, &tree);

    view_say(view, "What %s holds, %s; figures include the levels below", query->type,
             snapshot_pass_describe(&pass).text);
    view_string(view, "type", query->type);
    view_break(view);
    tree_sum(&tree);
    view->depth = 0;
    command_tree(view, "tree", &tree, &(struct heading){"bytes", "bytes", UNIT_BYTES},
                 query->limit == SIZE_MAX || tree.nodes.count <= 2 * query->limit);
    tree_free(&tree);
    return result;
}

/* A type that is on the path already goes back there, which keeps recursive structures flat. */
static uint32_t place_below(struct tree *tree, uint32_t above, struct location *name)
{
    size_t depth = 0;

    for (uint32_t at = above; at; at = tree->nodes.items[at].parent, depth++)
        if (tree->nodes.items[at].location == name)
            return at;
    return depth < RETAINED_DEPTH_MAX ? tree_child(tree, above, name) : above;
}

static void add_dominators(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    uint32_t *places = must_alloc(graph->nodes.count, sizeof *places);
    uint32_t shared = tree_child(context, 0, calls_label(graph->calls, "several roots"));

    (void)pass;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        uint32_t node = graph->by_dominator[i], above = graph->dominator[node];

        if (!graph->retained[node])
            continue;
        places[node] = place_below(context,
                                   above != NO_NODE            ? places[above]
                                   : node < graph->block_count ? shared
                                                               : 0,
                                   graph_type(graph, node)->name);
        add_block(context, places[node], graph, node);
    }
    free(places);
}

int snapshot_retained_tree(struct snapshot_pass *pass, struct tree *tree)
{
    pass->needs_retained = true;
    return snapshot_pass_run(pass, add_dominators, tree);
}
