/* Brings what other workers have replayed to worker 0, so that the results of results.h are there
 * as if it had replayed everything. Those that need blocks are the exception: free space and leaks
 * come only if the scope wants them, and the rest not at all. */
#ifndef ANALYSIS_HEAP_GATHER_H
#define ANALYSIS_HEAP_GATHER_H

#include "analysis/heap/replay.h"

/* All workers call these together. The first tells all when the mark that is sought was, and the
 * second follows combine_totals. */
void gather_marks(struct replay *replay);
void gather_job(struct replay *replay);

/* Its last step, which sums what the ranks' `detail` allows. */
void gather_stacks(struct replay *replay);

#endif
