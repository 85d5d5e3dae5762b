/* The steps of graph_build, in their order. The last two give false when out of memory. */
#ifndef ANALYSIS_GRAPH_STEPS_H
#define ANALYSIS_GRAPH_STEPS_H

#include "analysis/graph/graph.h"

int graph_collect_blocks(struct graph *graph, const struct heap_scope *scope);
bool graph_link(struct graph *graph);
bool graph_find_owners(struct graph *graph);

#endif
