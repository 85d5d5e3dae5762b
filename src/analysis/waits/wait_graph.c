/* Spreads freedom backwards along the edges. Whatever is left has a need that is left too. */
#include "config.h"

#include "analysis/waits/wait_graph.h"

#include <stdint.h>

size_t wait_graph_add(struct wait_graph *graph, bool needs_any)
{
    graph->has_failed |= !vec_push(&graph->nodes, (struct wait_node){.needs_any = needs_any});
    return graph->nodes.count - 1;
}

void wait_graph_need(struct wait_graph *graph, size_t node, size_t needed)
{
    graph->has_failed = graph->has_failed || !vec_push(&graph->nodes.items[node].needs, needed) ||
                        !vec_push(&graph->nodes.items[needed].needed_by, node);
}

size_t wait_graph_next(const struct wait_graph *graph, size_t node, size_t avoided)
{
    size_t next = node;

    VEC_FOR_EACH (needed, &graph->nodes.items[node].needs)
        if (!graph->nodes.items[needed].is_free && (next = needed) != avoided)
            break;
    return next;
}

void wait_graph_solve(struct wait_graph *graph)
{
    struct wait_node *nodes = graph->nodes.items;
    size_t *freed = calloc(graph->nodes.count + 1, sizeof *freed), count = 0;

    graph->has_failed |= !freed;
    for (size_t i = 0; !graph->has_failed && i < graph->nodes.count; i++) {
        nodes[i].unmet = nodes[i].needs_any ? 1 : nodes[i].needs.count;
        if ((nodes[i].is_free |= !nodes[i].needs.count))
            freed[count++] = i;
    }
    for (size_t i = 0; i < count; i++)
        VEC_FOR_EACH (waiting, &nodes[freed[i]].needed_by)
            if (!nodes[waiting].is_free && (nodes[waiting].is_free = !--nodes[waiting].unmet))
                freed[count++] = waiting;
    free(freed);
}

void wait_graph_free(struct wait_graph *graph)
{
    VEC_FOR_EACH (node, &graph->nodes) {
        free(node.needs.items);
        free(node.needed_by.items);
    }
    free(graph->nodes.items);
}
