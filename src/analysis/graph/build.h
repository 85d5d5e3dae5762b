/* Makes the graph of a snapshot. */
#ifndef ANALYSIS_GRAPH_BUILD_H
#define ANALYSIS_GRAPH_BUILD_H

#include "analysis/graph/graph.h"

/* Returns 0 or reports a failure. Free the graph in either case. */
int graph_build(struct graph *graph, const struct subject *subject, struct calls *calls,
                struct process *process, uint64_t number);

#endif
