/* Goes through the graphs of one snapshot, a process at a time. Whatever takes a scan returns 0 or
 * -ENOMEM, and leaves in it what it has met, from which the caller tells if there was an answer. */
#ifndef ANALYSIS_GRAPH_SCAN_H
#define ANALYSIS_GRAPH_SCAN_H

#include <errno.h>

#include "analysis/common/nearest_names.h"
#include "analysis/graph/graph.h"
#include "analysis/heap/heap_analysis.h"

/* Set the first fields of a zeroed one, and use it once. */
struct graph_scan {
    struct heap_analysis *analysis; /* keeps the latest graph, for the next scan */
    struct calls *calls;
    struct notes *notes; /* gets what is doubtful about the snapshots */
    uint64_t number;     /* of the snapshot; 0 for each process's last, or SNAPSHOT_NEAREST_PEAK */
    const char *heap, *type;    /* whose blocks count, and a name or pattern; null for all */
    const struct process *only; /* if set, the others are passed over */

    size_t next, processes, without; /* the last lack the snapshot */
    uint64_t last_number;
    uint64_t bytes_near_peaks, sum_of_peaks; /* with SNAPSHOT_NEAREST_PEAK */
    unsigned gaps;
    int failure; /* as reported for the latest snapshot that could not be read */
    bool has_heap, has_type;
    struct names nearest_types;
};

/* The graph is valid until the next. Null at the end, or when out of memory. */
struct graph *scan_next(struct graph_scan *scan, bool needs_retained);

static inline int scan_result(const struct graph_scan *scan)
{
    return scan->calls->has_failed || scan->notes->has_failed ? -ENOMEM : 0;
}

/* Frees the graph that the last scan has left. */
void analysis_drop_graph(struct heap_analysis *analysis);

/* 1, or the first that every ring or cut has kept. */
uint64_t analysis_first_snapshot(const struct heap_analysis *analysis);

/* The highest number that any process has; 0 if there are no snapshots. */
uint64_t analysis_snapshot_count(const struct heap_analysis *analysis);

#endif
