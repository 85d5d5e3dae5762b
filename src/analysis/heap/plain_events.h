/* The quick way for nearly all events: small blocks of known stacks, whose frees match. */
#ifndef ANALYSIS_HEAP_PLAIN_EVENTS_H
#define ANALYSIS_HEAP_PLAIN_EVENTS_H

#include "analysis/heap/heap_events.h"
#include "analysis/heap/process_heap.h"

/* Enters events of the batch from `first` on, with the same result as process_heap_enter. Gives
 * the index of the first that it has left for that, or `end`. */
size_t plain_events_enter(struct process_heap *heap, const struct heap_batch *batch, size_t first,
                          size_t end);

#endif
