/* Trees of types. A run of one type is one level, or a list would have as many as it is long. */
#include "config.h"

#include "analysis/graph/queries.h"

#define RETAINED_DEPTH_MAX 48

/* Only a failed tree gives a block the place 0. */
static void add_block(struct tree *tree, uint32_t place, const struct graph *graph, uint32_t node)
{
    if (place && graph_counts(graph, node)) {
        tree->nodes.items[place].value += graph->nodes.items[node].size;
        tree->nodes.items[place].count++;
    }
}

static void add_chains(const struct graph *graph, size_t levels, struct tree *tree)
{
    uint32_t *above = graph_find_above(graph, false);

    for (uint32_t node = 0; above && node < graph->block_count; node++) {
        uint32_t place = 0;

        if (!graph_counts(graph, node) || !graph_type(graph, node)->is_chosen)
            continue;
        for (uint32_t at = node, level = 0; at != NO_NODE && level <= levels;
             at = above[at], level++)
            place = tree_child(tree, place, graph_type(graph, at)->name);
        add_block(tree, place, graph, node);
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

int snapshot_owner_chains(struct graph_scan *scan, size_t levels, struct owner_chains *chains)
{
    struct tree *tree = &chains->tree;

    for (struct graph *graph; (graph = scan_next(scan, false));)
        add_chains(graph, levels, tree);
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].count && !vec_push(&chains->ends, &tree->nodes.items[i]))
            tree->has_failed = true;
    vec_sort(&chains->ends, compare_chains);
    return tree->has_failed ? -ENOMEM : scan_result(scan);
}

/* Level by level, so that a block that is held in several ways stands at the nearest. */
static void add_holdings(const struct graph *graph, size_t levels, struct tree *tree)
{
    uint32_t *places = graph_alloc(graph, graph->nodes.count, sizeof *places);
    uint32_t *queue = graph_alloc(graph, graph->nodes.count, sizeof *queue);
    size_t start = 0, end = 0;

    for (uint32_t node = 0; places && queue && node < graph->nodes.count; node++)
        if (graph_type(graph, node)->is_chosen)
            places[queue[end++] = node] = tree_child(tree, 0, graph_type(graph, node)->name);
    for (size_t level = 0; level < levels; level++) {
        size_t level_end = end;

        for (size_t at = start; at < end; at++) {
            graph_prefetch(graph, queue, at, end);
            FOR_EACH_EDGE (edge, graph, queue[at]) {
                if (places[edge->target] || edge->is_denied || tree->has_failed)
                    continue;
                bool is_run = !graph_types_differ(graph, queue[at], edge->target);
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

int snapshot_held_tree(struct graph_scan *scan, size_t levels, struct tree *tree)
{
    tree->has_counts = true;
    for (struct graph *graph; (graph = scan_next(scan, false));)
        add_holdings(graph, levels, tree);
    return tree_sum(tree) ? scan_result(scan) : -ENOMEM;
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

static void add_dominators(const struct graph *graph, struct tree *tree)
{
    uint32_t *places = graph_alloc(graph, graph->nodes.count, sizeof *places);
    uint32_t shared = tree_child(tree, 0, calls_label(graph->calls, "several roots"));

    for (size_t i = 0; places && i < graph->nodes.count; i++) {
        uint32_t node = graph->by_dominator[i], above = graph->dominator[node];

        if (!graph->retained[node])
            continue;
        places[node] = place_below(tree,
                                   above != NO_NODE            ? places[above]
                                   : node < graph->block_count ? shared
                                                               : 0,
                                   graph_type(graph, node)->name);
        add_block(tree, places[node], graph, node);
    }
    free(places);
}

int snapshot_retained_tree(struct graph_scan *scan, struct tree *tree)
{
    for (struct graph *graph; (graph = scan_next(scan, true));)
        add_dominators(graph, tree);
    return tree->has_failed ? -ENOMEM : scan_result(scan);
}
