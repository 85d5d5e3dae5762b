/* The mappings of a live heap. */
#ifndef ANALYSIS_HEAP_MAPPINGS_H
#define ANALYSIS_HEAP_MAPPINGS_H

#include "analysis/heap/live_heap.h"

/* Takes an event of the heap "mmap". Mappings are followed beside any heap, for their total. */
void mappings_enter(struct live_heap *live_heap, struct process_heap *process_heap,
                    const litl_event_t *event);

#endif
