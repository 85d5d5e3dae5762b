/* The commands that read snapshots, and what those add to the others. */
#ifndef UTILS_LITL_HEAP_SNAPSHOT_COMMANDS_H
#define UTILS_LITL_HEAP_SNAPSHOT_COMMANDS_H

#include "analysis/graph/queries.h"
#include "utils/litl_heap/heap_command.h"

command_fn command_types, command_locate, command_parents, command_subs, command_why,
    command_unknown, command_false, command_snapshot_diff;

/* The query's snapshot and type, and all heaps unless it names one. */
struct graph_scan query_scan(struct query *query);

/* Takes what an analysis has returned. Returns 0, or reports no such snapshot, heap or type. */
int query_check_scan(struct query *query, struct graph_scan *scan, int result);

/* The same two for a command that has replayed the trace, and says more if there is a snapshot. The
 * first frees the replays' blocks, whose memory the graph needs; false if there is nothing to add.
 */
bool query_extra_scan(struct query *query, struct graph_scan *scan);
int query_check_extra_scan(struct query *query, struct graph_scan *scan, int result);

/* Writes the snapshot's number, and gives "in snapshot 2" to go in a sentence. */
struct phrase view_scan(struct view *view, const struct graph_scan *scan);

/* Returns 0 if some process has this snapshot, or any if it is 0. Else says how to take one. */
int analysis_check_snapshot(const struct heap_analysis *analysis, uint64_t number);

/* The number of the snapshot nearest to the peak; 0 unless just one process has snapshots. Returns
 * 0 or reports a failure. */
int analysis_find_peak_snapshot(const struct heap_analysis *analysis, uint64_t *number);

/* These add to stats and to leaks, and write nothing if there is no snapshot. */
command_fn snapshot_add_stats;
void snapshot_add_lost(struct query *query, const struct graph_scan *scan,
                       const struct lost_blocks *lost);

/* All workers get the same answer. */
bool snapshots_are_in(const struct trace_set *input);

#endif
