/* The dominator tree, by the semi-NCA algorithm, and the retained sizes that follow from it.
 *
 * The work is done on the numbers of a depth-first search, in which 0 stands above all roots. */
#include "config.h"

#include "graph/graph.h"

struct search {
    const struct graph *graph;
    uint32_t count;            /* of numbers */
    uint32_t *node;            /* of each number */
    uint32_t *parent;          /* in the search, and in the end the dominator */
    uint32_t *first, *sources; /* the numbers that point at each number */
};

/* A lost block keeps nothing alive that is not lost too. */
static bool holds(const struct graph *graph, uint32_t source, const struct edge *edge)
{
    return !edge->is_denied && (graph->reach[source] >= REACH_POSSIBLY_LOST ||
                                graph->reach[edge->target] < REACH_POSSIBLY_LOST);
}

/* Gives each node's number. The way back is through `parent`, so there is no stack. */
static uint32_t *number_nodes(struct search *search)
{
    const struct graph *graph = search->graph;
    uint32_t *number = must_alloc(graph->nodes.count, sizeof *number);
    uint32_t *next_edge = must_alloc(graph->nodes.count + 1, sizeof *next_edge);

    search->count = 1;
    for (uint32_t root = graph->block_count; root < graph->nodes.count; root++)
        for (uint32_t at = 0, entering = root; at || entering != NO_NODE;) {
            if (entering != NO_NODE) {
                search->parent[search->count] = at;
                at = number[entering] = search->count++;
                search->node[at] = entering;
                next_edge[at] = graph->first_edge[entering];
                entering = NO_NODE;
            } else if (next_edge[at] == graph->first_edge[search->node[at] + 1]) {
                at = search->parent[at];
            } else {
                const struct edge *edge = &graph->edges.items[next_edge[at]++];

                if (!number[edge->target] && holds(graph, search->node[at], edge))
                    entering = edge->target;
            }
        }
    free(next_edge);
    return number;
}

/* The edges of the search itself are left out: `parent` has them. */
static void list_sources(struct search *search, const uint32_t *number)
{
    const struct graph *graph = search->graph;
    uint32_t *first = search->first = must_alloc((size_t)search->count + 2, sizeof *first);

    for (int is_filling = 0; is_filling < 2; is_filling++) {
        for (uint32_t node = 0; node < graph->nodes.count; node++)
            FOR_EACH_EDGE (edge, graph, node) {
                uint32_t target = number[edge->target];

                if (!holds(graph, node, edge) || search->parent[target] == number[node])
                    continue;
                if (is_filling)
                    search->sources[first[target + 1]++] = number[node];
                else
                    first[target + 2]++;
            }
        for (size_t i = 2; !is_filling && i < (size_t)search->count + 2; i++)
            first[i] += first[i - 1];
        if (!is_filling)
            search->sources = must_alloc(first[search->count + 1], sizeof *search->sources);
    }
}

/* The least semidominator on the path from a finished number up to the unfinished ones. The path is
 * turned round on the way up, and cut short on the way down. */
static uint32_t least_above(uint32_t *ancestor, uint32_t *least, uint32_t from, uint32_t unfinished)
{
    uint32_t at = from, below = 0;

    while (ancestor[at] > unfinished) {
        uint32_t next = ancestor[at];

        ancestor[at] = below;
        below = at;
        at = next;
    }
    while (below) {
        uint32_t next = ancestor[below];

        least[below] = MIN(least[below], least[at]);
        ancestor[below] = ancestor[at];
        at = below;
        below = next;
    }
    return least[from];
}

/* Gives each number's semidominator, in the memory of `first`. */
static uint32_t *find_semidominators(struct search *search)
{
    uint32_t *ancestor = must_alloc(search->count, sizeof *ancestor);
    uint32_t *least = must_alloc(search->count, sizeof *least), *semi = search->first + 1;

    memcpy(ancestor, search->parent, search->count * sizeof *ancestor);
    for (uint32_t at = search->count; at-- > 1;) {
        uint32_t best = search->parent[at];

        for (uint32_t i = search->first[at]; i < search->first[at + 1]; i++) {
            uint32_t source = search->sources[i];

            if (source != at)
                best = MIN(best, source < at ? source : least_above(ancestor, least, source, at));
        }
        semi[at] = least[at] = best;
    }
    free(ancestor);
    free(least);
    free(search->sources);
    return semi;
}

/* A dominator is the nearest ancestor in the tree so far that is not below the semidominator. Jumps
 * of skew-binary lengths find it in logarithmic time, however deep the tree. */
static void find_dominators(struct search *search, const uint32_t *semi)
{
    uint32_t *jump = must_alloc(search->count, sizeof *jump);
    uint32_t *level = must_alloc(search->count, sizeof *level), *dominator = search->parent;

    for (uint32_t at = 1; at < search->count; at++) {
        uint32_t above = dominator[at];

        while (above > semi[at])
            above = jump[above] > semi[at] ? jump[above] : dominator[above];
        dominator[at] = above;
        level[at] = level[above] + 1;
        uint32_t far = jump[above];
        jump[at] = level[above] - level[far] == level[far] - level[jump[far]] ? jump[far] : above;
    }
    free(jump);
    free(level);
}

static void store_tree(struct graph *graph, const struct search *search)
{
    uint32_t *count = graph->dominated = must_alloc(graph->nodes.count, sizeof *count);
    uint32_t *next = must_alloc(search->count, sizeof *next); /* place for a number's next child */

    graph->dominator = must_alloc(graph->nodes.count, sizeof *graph->dominator);
    for (uint32_t at = search->count; at-- > 1;) {
        uint32_t node = search->node[at];
        uint32_t above = graph->dominator[node] =
            search->parent[at] ? search->node[search->parent[at]] : NO_NODE;

        count[node]++;
        if (above != NO_NODE)
            count[above] += count[node];
    }
    graph->by_dominator = must_alloc(graph->nodes.count, sizeof *graph->by_dominator);
    for (uint32_t at = 1; at < search->count; at++) {
        uint32_t place = next[search->parent[at]];

        graph->by_dominator[place] = search->node[at];
        next[search->parent[at]] += count[search->node[at]];
        next[at] = place + 1;
    }
    free(next);
}

static void dominate(struct graph *graph)
{
    struct search search = {graph, .node = must_alloc(graph->nodes.count + 1, sizeof(uint32_t)),
                            .parent = must_alloc(graph->nodes.count + 1, sizeof(uint32_t))};
    struct report *report = &graph->snapshot.process->input->report;

    report_progress(report, "finding dominators", 0, 3);
    uint32_t *number = number_nodes(&search);
    list_sources(&search, number);
    free(number);
    report_progress(report, "finding dominators", 1, 3);
    find_dominators(&search, find_semidominators(&search));
    free(search.first);
    report_progress(report, "finding dominators", 2, 3);
    store_tree(graph, &search);
    free(search.node);
    free(search.parent);
    report_progress(report, NULL, 0, 0);
}

void graph_find_retained(struct graph *graph)
{
    if (!graph->dominator)
        dominate(graph);
    free(graph->retained);
    graph->retained = must_alloc(graph->nodes.count, sizeof *graph->retained);
    for (size_t i = graph->nodes.count; i-- > 0;) {
        uint32_t node = graph->by_dominator[i];

        graph->retained[node] += graph_counts(graph, node) ? graph->nodes.items[node].size : 0;
        if (graph->dominator[node] != NO_NODE)
            graph->retained[graph->dominator[node]] += graph->retained[node];
    }
}
