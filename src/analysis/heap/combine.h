/* Makes a job's figures of what its processes have found alone. */
#ifndef ANALYSIS_HEAP_COMBINE_H
#define ANALYSIS_HEAP_COMBINE_H

#include "analysis/heap/live_heap.h"

#define PROCESS_END UINT32_MAX

/* A change of a process, or with an index of PROCESS_END its end. Keys give the order. */
struct change_ref {
    uint64_t key;
    uint32_t process, index;
};

/* Takes changes that are listed process by process, and applies them in order. No later change may
 * come before these. `spare` has room for as many, and both arrays are overwritten. */
void combine_changes(struct live_heap *job, struct change_ref *refs, struct change_ref *spare,
                     size_t count);

/* Gives a process the job's levels. If a peak has moved, it notes what its stacks held then, for
 * which it must still have all its changes since. */
void combine_share_levels(const struct live_heap *job, struct process_heap *heap);

/* Takes the levels back from a process that has found their peaks itself. */
void combine_take_levels(struct live_heap *job, const struct process_heap *heap);

/* After the last change: adds up the processes' totals, and takes over their stack totals. */
void combine_totals(struct live_heap *job);

#endif
