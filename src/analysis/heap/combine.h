/* Makes a job's figures of what its processes have found alone. */
#ifndef ANALYSIS_HEAP_COMBINE_H
#define ANALYSIS_HEAP_COMBINE_H

#include "analysis/heap/round.h"

/* Applies the changes that a round has taken, and drops them. No later change may come before
 * these. All workers call it together. */
void combine_round(struct round *round);

/* Gives the job's levels to a process that has no change waiting. */
void combine_share_levels(const struct live_heap *job, struct process_heap *heap);

/* Takes the levels back from a process that has found their peaks itself. */
void combine_take_levels(struct live_heap *job, const struct process_heap *heap);

/* After the last change. The first adds up the totals of this worker's processes, and takes over
 * their stack totals. The second needs the counts of all processes. */
void combine_totals(struct live_heap *job);
void combine_counts(struct live_heap *job);

#endif
