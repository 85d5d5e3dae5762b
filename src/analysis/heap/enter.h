/* Brings a live heap up to date, event by event. */
#ifndef ANALYSIS_HEAP_ENTER_H
#define ANALYSIS_HEAP_ENTER_H

#include "analysis/heap/live_heap.h"

/* Takes every event of the filter's processes, whichever thread it is from, in the order of time.
 */
void live_heap_enter(struct live_heap *live_heap, const litl_event_t *event);

/* Lets go of the processes that ended before this time. */
void live_heap_pass(struct live_heap *live_heap, int64_t time);

#endif
