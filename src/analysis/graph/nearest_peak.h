/* Finds which of a process's snapshots is nearest to its heap's peak. */
#ifndef ANALYSIS_GRAPH_NEAREST_PEAK_H
#define ANALYSIS_GRAPH_NEAREST_PEAK_H

#include "analysis/heap/scope.h"

/* In place of a snapshot's number. */
#define SNAPSHOT_NEAREST_PEAK UINT64_MAX

struct nearest_peak {
    uint64_t number; /* 0 if it has no snapshot that can be read */
    uint64_t bytes, peak;
};

/* Replays the scope's heap in that process alone. Snapshots of any cause count. False when out of
 * memory. */
bool nearest_peak_find(const struct heap_scope *scope, struct process *process,
                       struct nearest_peak *nearest);

#endif
