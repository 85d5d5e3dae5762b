/* A wait-for graph: which nodes can never go on. */
#ifndef ANALYSIS_WAITS_WAIT_GRAPH_H
#define ANALYSIS_WAITS_WAIT_GRAPH_H

#include "base/vec.h"

struct wait_node {
    VEC(size_t) needs, needed_by;
    bool needs_any; /* one of them will do; else it needs all */
    bool is_free;   /* it can go on: set this where that is known, or cannot be ruled out */
    size_t unmet;
    bool is_visited; /* for the caller */
};

/* A zeroed one is empty. Once memory has run out, calls do nothing. */
struct wait_graph {
    VEC(struct wait_node) nodes;
    bool has_failed;
};

/* Gives the new node's number. */
size_t wait_graph_add(struct wait_graph *graph, bool needs_any);
void wait_graph_need(struct wait_graph *graph, size_t node, size_t needed);

/* Frees each node whose needs can be met. */
void wait_graph_solve(struct wait_graph *graph);

/* For a node that is not free: one that it needs and is not either; `avoided` only if it must. */
size_t wait_graph_next(const struct wait_graph *graph, size_t node, size_t avoided);

void wait_graph_free(struct wait_graph *graph);

#endif
