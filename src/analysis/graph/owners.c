/* Finds what can be reached, what is lost, and each block's owner. */
#include "config.h"

#include "analysis/graph/steps.h"

/* Gives this reach to what the queue's nodes lead to, where it is better than they have. Returns
 * the queue's new end. */
static size_t spread_reach(struct graph *graph, uint32_t *queue, size_t end, enum reach reach)
{
    for (size_t at = 0; at < end && end < graph->nodes.count; at++) {
        graph_prefetch(graph, queue, at, end);
        FOR_EACH_EDGE (edge, graph, queue[at])
            if (graph->reach[edge->target] < reach && !edge->is_denied &&
                (reach != REACH_REACHABLE || !edge->is_inner)) {
                graph->reach[edge->target] = (uint8_t)reach;
                queue[end++] = edge->target;
            }
    }
    return end;
}

static void find_reachable(struct graph *graph, uint32_t *queue)
{
    size_t end = 0;

    for (uint32_t root = graph->block_count; root < graph->nodes.count; root++)
        graph->reach[queue[end++] = root] = REACH_REACHABLE;
    end = spread_reach(graph, queue, end, REACH_REACHABLE);
    spread_reach(graph, queue, end, REACH_POSSIBLY_LOST);
}

/* As in valgrind: what a lost block leads to is lost indirectly, and in a cycle that nothing leads
 * to, the lowest address stands for the rest. Then the last root gets an edge to each lost one. */
static void find_lost(struct graph *graph, uint32_t *queue)
{
    uint32_t last = (uint32_t)graph->nodes.count - 1;

    for (uint32_t leader = 0; leader < graph->block_count; leader++) {
        if (graph->reach[leader] != REACH_LOST)
            continue;
        *queue = leader;
        graph->reach[leader] = REACH_INDIRECTLY_LOST;
        spread_reach(graph, queue, 1, REACH_INDIRECTLY_LOST);
        graph->reach[leader] = REACH_LOST;
    }
    for (uint32_t i = 0; i < graph->block_count; i++)
        if (graph->reach[i] == REACH_LOST)
            graph_push(graph, &graph->edges, (struct edge){.target = i});
    graph->first_edge[last + 1] = (uint32_t)graph->edges.count;
    graph->reach[last] = REACH_LOST;
}

/* Breadth first from the roots of these kinds, so that each block gets its shortest path. */
static size_t claim_blocks(struct graph *graph, size_t end, enum source_of_name first,
                           enum source_of_name last)
{
    uint32_t *queue = graph->by_owner;
    size_t at = end;

    for (enum source_of_name source = first; source <= last; source++)
        for (uint32_t root = graph->block_count; root < graph->nodes.count; root++)
            if (graph_type(graph, root)->source == source)
                queue[end++] = root;
    for (; at < end; at++) {
        graph_prefetch(graph, queue, at, end);
        FOR_EACH_EDGE (edge, graph, queue[at])
            if (graph->owner[edge->target] == NO_NODE && !edge->is_denied) {
                graph->owner[edge->target] = queue[at];
                graph->depth[edge->target] = graph->depth[queue[at]] + 1;
                queue[end++] = edge->target;
            }
    }
    return end;
}

bool graph_find_owners(struct graph *graph)
{
    size_t count = graph->nodes.count;

    report_progress(&graph->snapshot.process->input->report, "finding owners", 0, 1);
    graph->reach = graph_alloc(graph, count, sizeof *graph->reach);
    graph->owner = graph_alloc(graph, count, sizeof *graph->owner);
    graph->depth = graph_alloc(graph, count, sizeof *graph->depth);
    graph->by_owner = graph_alloc(graph, count, sizeof *graph->by_owner);
    if (graph->calls->has_failed)
        return false;
    memset(graph->owner, 0xff, count * sizeof *graph->owner);
    find_reachable(graph, graph->by_owner);
    find_lost(graph, graph->by_owner);

    /* A pointer on a stack is mostly passing through what a global holds for good. */
    size_t end = claim_blocks(graph, 0, ROOT_GLOBAL, ROOT_GLOBAL);
    end = claim_blocks(graph, end, ROOT_TLS, ROOT_LOADER);
    end = claim_blocks(graph, end, ROOT_STACK, ROOT_REGISTERS);
    claim_blocks(graph, end, ROOT_LOST, ROOT_LOST);
    return !graph->calls->has_failed;
}

uint32_t *graph_find_above(const struct graph *graph, bool skips_sites)
{
    uint32_t *above = graph_alloc(graph, graph->nodes.count, sizeof *above);

    for (size_t i = 0; above && i < graph->nodes.count; i++) {
        uint32_t node = graph->by_owner[i], owner = graph->owner[node];
        bool is_skipped =
            owner != NO_NODE && (skips_sites ? graph_type(graph, owner)->source == NAMED_BY_SITE
                                             : !graph_types_differ(graph, owner, node));

        above[node] = is_skipped ? above[owner] : owner;
    }
    return above;
}
