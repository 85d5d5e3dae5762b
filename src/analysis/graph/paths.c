/* Finds the path from a root to one block. */
#include "config.h"

#include "analysis/graph/queries.h"

#define RUN_ENDS 2    /* how many blocks are kept at each end of a run of one type */
#define PATH_ENDS 100 /* and how many steps at each end of a path */

static bool is_kept(const struct graph *graph, const uint32_t *path, size_t count, size_t at)
{
    if (at >= PATH_ENDS && count - at > PATH_ENDS)
        return false;
    if (at < RUN_ENDS || count - at <= RUN_ENDS || count <= 12)
        return true;
    for (size_t near = at - RUN_ENDS; near <= at + RUN_ENDS; near++)
        if (graph_types_differ(graph, path[near], path[at]))
            return true;
    return false;
}

static struct edge find_edge(const struct graph *graph, uint32_t node, uint32_t target)
{
    struct edge best = {.target = NO_NODE};

    FOR_EACH_EDGE (edge, graph, node)
        if (edge->target == target && !edge->is_denied &&
            (best.target == NO_NODE || best.is_inner > edge->is_inner))
            best = *edge;
    return best;
}

static void add_path(const struct graph *graph, uint32_t block, bool is_whole,
                     struct root_paths *paths)
{
    size_t count = (size_t)graph->depth[block] + 1, first = paths->steps.count, skipped = 0;
    uint32_t *path = graph_alloc(graph, count, sizeof *path);

    if (!path)
        return;
    for (uint32_t node = block; node != NO_NODE; node = graph->owner[node])
        path[graph->depth[node]] = node;
    for (size_t i = 0; i < count; i++) {
        const struct node *node = &graph->nodes.items[path[i]];

        if (!is_whole && !is_kept(graph, path, count, i)) {
            skipped++;
            continue;
        }
        graph_push(
            graph, &paths->steps,
            (struct path_step){i, node->address, node->size, graph->retained[path[i]],
                               graph_type(graph, path[i])->name, skipped,
                               find_edge(graph, path[i], i + 1 < count ? path[i + 1] : NO_NODE)});
        skipped = 0;
    }
    free(path);
    graph_push(graph, &paths->list,
               (struct root_path){graph->snapshot.process, graph->snapshot.facts[SNAPSHOT_NUMBER],
                                  graph->reach[block], first, paths->steps.count});
}

int snapshot_paths(struct graph_scan *scan, uint64_t address, size_t limit,
                   struct root_paths *paths)
{
    for (struct graph *graph; (graph = scan_next(scan, true));) {
        uint32_t block = graph_find(graph, address);

        while (scan->heap && block != NO_NODE &&
               !role_names_equal(graph->groups.items[graph->nodes.items[block].group].heap,
                                 scan->heap))
            block = graph->outer ? graph->outer[block] : NO_NODE;
        if (block != NO_NODE && paths->list.count < limit)
            add_path(graph, block, limit == SIZE_MAX, paths);
        else
            paths->left_out += block != NO_NODE;
    }
    return scan_result(scan);
}
