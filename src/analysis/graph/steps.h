/* The steps of graph_build, in their order. */
#ifndef ANALYSIS_GRAPH_STEPS_H
#define ANALYSIS_GRAPH_STEPS_H

#include "analysis/graph/graph.h"

int graph_collect_blocks(struct graph *graph, const struct subject *subject);
void graph_link(struct graph *graph);
void graph_find_owners(struct graph *graph);

#endif
