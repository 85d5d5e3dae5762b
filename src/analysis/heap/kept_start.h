/* Where a ring or a cut starts. Before that time a process has only the blocks that outlive it, or,
 * if its own part starts sooner, events that the others lack. So a replay enters those events, and
 * then starts its figures over: what is live stays, and is the peak so far. */
#ifndef ANALYSIS_HEAP_KEPT_START_H
#define ANALYSIS_HEAP_KEPT_START_H

#include "analysis/heap/live_heap.h"

/* Call it between rounds, once every event before `time` has been combined. The peak then has no
 * step. Failed allocations and wrong frees stay counted. */
void live_heap_start_over(struct live_heap *job, int64_t time);

/* The same for one process's own figures. */
void process_heap_start_over(struct process_heap *heap);

#endif
