/* The dominator tree, by the semi-NCA algorithm, and the retained sizes that follow from it.
 *
 * The work is done on the numbers of a depth-first search, in which 0 stands above all roots. */
#include "config.h"

#include "analysis/graph/graph.h"

struct search {
    const struct graph *graph;
    uint32_t count;            /* of numbers */
    uint32_t *node;            /* of each number */
    uint32_t *parent;          /* in the search, and in the end the dominator */
    uint32_t *first, *sources; /* the numbers that point at each number */
};

/* A number's place in the forest of those that are finished. */
struct shortcut {
    uint32_t ancestor, least;
};

#define NO_EDGE UINT32_MAX
#define PATH_AHEAD 5

/* A lost block keeps nothing alive that is not lost too. */
static bool holds(const struct graph *graph, uint32_t source, const struct edge *edge)
{
    return !edge->is_denied && (graph->reach[source] >= REACH_POSSIBLY_LOST ||
                                graph->reach[edge->target] < REACH_POSSIBLY_LOST);
}

/* The first edge from this one on that leads somewhere new. `seen` is bits, to stay in the cache.
 */
static uint32_t find_new_edge(const struct graph *graph, const uint8_t *seen, uint32_t at,
                              uint32_t end)
{
    for (; at < end; at++) {
        const struct edge *edge = &graph->edges.items[at];

        if (!edge->is_denied && !(seen[edge->target / 8] >> edge->target % 8 & 1))
            return at;
    }
    return NO_EDGE;
}

/* The way back is through `parent`, so there is no stack. The root of the lost blocks comes last,
 * when all the others have their numbers. */
static bool number_nodes(struct search *search)
{
    const struct graph *graph = search->graph;
    uint8_t *seen = graph_alloc(graph, graph->nodes.count / 8 + 1, 1);
    struct {
        uint32_t next, end;
    } *left = graph_alloc(graph, graph->nodes.count + 1, sizeof *left); /* of each number's edges */
    /* Where each edge's target has its own edges: with that, a step waits for memory only once. */
    uint32_t *onward = graph_alloc(graph, graph->edges.count, sizeof *onward);
    bool has_memory = seen && left && onward;

    for (size_t i = 0; onward && i < graph->edges.count; i++) {
        size_t ahead = MIN(i + 2 * GRAPH_AHEAD, graph->edges.count - 1);

        __builtin_prefetch(&graph->first_edge[graph->edges.items[ahead].target]);
        onward[i] = graph->first_edge[graph->edges.items[i].target];
    }
    search->count = 1;
    for (uint32_t root = graph->block_count; has_memory && root < graph->nodes.count; root++)
        for (uint32_t at = 0, entering = root; at || entering != NO_NODE;) {
            if (entering != NO_NODE) {
                search->parent[search->count] = at;
                search->node[at = search->count++] = entering;
                seen[entering / 8] |= (uint8_t)(1 << entering % 8);
                left[at].next = graph->first_edge[entering];
                left[at].end = graph->first_edge[entering + 1];
            }
            uint32_t edge = find_new_edge(graph, seen, left[at].next, left[at].end);

            if (edge == NO_EDGE) {
                entering = NO_NODE;
                at = search->parent[at];
                __builtin_prefetch(&graph->edges.items[left[at - MIN(at, GRAPH_AHEAD)].next]);
            } else {
                entering = graph->edges.items[edge].target;
                left[at].next = edge + 1;
                __builtin_prefetch(&graph->edges.items[onward[edge]]);
                __builtin_prefetch(&onward[onward[edge]]);
            }
        }
    free(onward);
    free(left);
    free(seen);
    return has_memory;
}

static bool list_sources(struct search *search)
{
    const struct graph *graph = search->graph;
    const struct edge *edges = graph->edges.items, *end = edges + graph->edges.count;
    uint32_t *first = search->first = graph_alloc(graph, (size_t)search->count + 2, sizeof *first);
    uint32_t *number = graph_alloc(graph, graph->nodes.count, sizeof *number);

    for (uint32_t at = 1; number && at < search->count; at++)
        number[search->node[at]] = at;
    for (int is_filling = 0; is_filling < 2 && !graph->calls->has_failed; is_filling++) {
        for (uint32_t node = 0; node < graph->nodes.count; node++)
            FOR_EACH_EDGE (edge, graph, node) {
                if ((size_t)(end - edge) > 2 * GRAPH_AHEAD) {
                    __builtin_prefetch(&number[edge[2 * GRAPH_AHEAD].target]);
                    __builtin_prefetch(&first[number[edge[GRAPH_AHEAD].target] + 1]);
                }
                if (!holds(graph, node, edge))
                    continue;
                if (is_filling)
                    search->sources[first[number[edge->target] + 1]++] = number[node];
                else
                    first[number[edge->target] + 2]++;
            }
        for (size_t i = 2; !is_filling && i < (size_t)search->count + 2; i++)
            first[i] += first[i - 1];
        if (!is_filling)
            search->sources = graph_alloc(graph, first[search->count + 1], sizeof *search->sources);
    }
    free(number);
    return search->sources;
}

/* The least semidominator on the path from a finished number up to the unfinished ones. The path is
 * turned round on the way up, and cut short on the way down. */
static uint32_t least_above(struct shortcut *forest, uint32_t from, uint32_t unfinished)
{
    uint32_t at = from, below = 0;

    while (forest[at].ancestor > unfinished) {
        uint32_t next = forest[at].ancestor;

        forest[at].ancestor = below;
        below = at;
        at = next;
    }
    while (below) {
        uint32_t next = forest[below].ancestor;

        forest[below] =
            (struct shortcut){forest[at].ancestor, MIN(forest[below].least, forest[at].least)};
        at = below;
        below = next;
    }
    return forest[from].least;
}

/* The sources are gone through downwards. The sooner one's turn is, the more of its path is
 * fetched. */
ALWAYS_INLINE void prefetch_paths(const struct shortcut *forest, const uint32_t *sources,
                                  size_t turn)
{
    for (size_t known = 0; known < PATH_AHEAD && turn >= PATH_AHEAD * GRAPH_AHEAD; known++) {
        uint32_t at = sources[turn - (PATH_AHEAD - known) * GRAPH_AHEAD];

        for (size_t i = 0; i < known; i++)
            at = forest[at].ancestor;
        __builtin_prefetch(&forest[at]);
    }
}

/* Gives each number's semidominator, in the memory of `first`. */
static uint32_t *find_semidominators(struct search *search)
{
    struct shortcut *forest = graph_alloc(search->graph, search->count, sizeof *forest);
    uint32_t *semi = search->first + 1;

    for (uint32_t at = search->count; forest && at-- > 1;) {
        uint32_t best = search->parent[at];

        for (uint32_t i = search->first[at + 1]; i-- > search->first[at];) {
            uint32_t source = search->sources[i];

            prefetch_paths(forest, search->sources, i);
            if (source != at)
                best = MIN(best, source < at ? source : least_above(forest, source, at));
        }
        forest[at] = (struct shortcut){search->parent[at], semi[at] = best};
    }
    free(forest);
    free(search->sources);
    return semi;
}

/* A dominator is the nearest ancestor in the tree so far that is not below the semidominator. Jumps
 * of skew-binary lengths find it in logarithmic time, however deep the tree. */
static void find_dominators(struct search *search, const uint32_t *semi)
{
    uint32_t *jump = graph_alloc(search->graph, search->count, sizeof *jump);
    uint32_t *level = graph_alloc(search->graph, search->count, sizeof *level),
             *dominator = search->parent;

    for (uint32_t at = 1; jump && level && at < search->count; at++) {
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
    uint32_t *count = graph->dominated = graph_alloc(graph, graph->nodes.count, sizeof *count);
    uint32_t *next =
        graph_alloc(graph, search->count, sizeof *next); /* place for a number's next child */

    graph->dominator = graph_alloc(graph, graph->nodes.count, sizeof *graph->dominator);
    graph->by_dominator = graph_alloc(graph, graph->nodes.count, sizeof *graph->by_dominator);
    uint32_t numbers = graph->calls->has_failed ? 0 : search->count;
    for (uint32_t at = numbers; at-- > 1;) {
        uint32_t node = search->node[at];
        uint32_t above = graph->dominator[node] =
            search->parent[at] ? search->node[search->parent[at]] : NO_NODE;

        count[node]++;
        if (above != NO_NODE)
            count[above] += count[node];
    }
    for (uint32_t at = 1; at < numbers; at++) {
        uint32_t place = next[search->parent[at]];

        graph->by_dominator[place] = search->node[at];
        next[search->parent[at]] += count[search->node[at]];
        next[at] = place + 1;
    }
    free(next);
}

static void dominate(struct graph *graph)
{
    struct search search = {graph,
                            .node = graph_alloc(graph, graph->nodes.count + 1, sizeof(uint32_t)),
                            .parent = graph_alloc(graph, graph->nodes.count + 1, sizeof(uint32_t))};
    struct report *report = &graph->snapshot.process->input->report;

    report_progress(report, "finding dominators", 0, 3);
    if (search.node && search.parent && number_nodes(&search) && list_sources(&search)) {
        report_progress(report, "finding dominators", 1, 3);
        find_dominators(&search, find_semidominators(&search));
    }
    free(search.first);
    report_progress(report, "finding dominators", 2, 3);
    store_tree(graph, &search);
    free(search.node);
    free(search.parent);
    report_progress(report, NULL, 0, 0);
}

bool graph_find_retained(struct graph *graph)
{
    if (!graph->dominator)
        dominate(graph);
    free(graph->retained);
    graph->retained = graph_alloc(graph, graph->nodes.count, sizeof *graph->retained);
    if (graph->calls->has_failed)
        return false;
    for (size_t i = graph->nodes.count; i-- > 0;) {
        uint32_t node = graph->by_dominator[i],
                 ahead = graph->by_dominator[i - MIN(i, GRAPH_AHEAD)];

        __builtin_prefetch(&graph->nodes.items[ahead].size);
        __builtin_prefetch(&graph->retained[ahead]);
        __builtin_prefetch(&graph->dominator[ahead]);
        graph->retained[node] += graph_counts(graph, node) ? graph->nodes.items[node].size : 0;
        if (graph->dominator[node] != NO_NODE)
            graph->retained[graph->dominator[node]] += graph->retained[node];
    }
    return true;
}
