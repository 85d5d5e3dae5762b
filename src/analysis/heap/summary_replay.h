/* Replays a process that is a summary. Its points of memory over time stand in for events, so the
 * levels of its rank and its job are found as usual. Its stacks' figures are filled in afterwards.
 *
 * A point is the most that a stretch of time has had. So the peak of several processes is an upper
 * bound, and each of them counts there with the stacks of its own peak. */
#ifndef ANALYSIS_HEAP_SUMMARY_REPLAY_H
#define ANALYSIS_HEAP_SUMMARY_REPLAY_H

#include "analysis/heap/replay.h"

/* Takes the points up to this time and step. Gives whether one is left, and then sets `next`. */
bool summary_replay_run(struct process_replay *replay, int64_t until, uint64_t until_step);

/* Gives this worker's summaries their figures, for a replay that stands at the end or at the peak.
 * It comes just before combine_totals. */
void summary_replay_fill(struct replay *replay);

#endif
