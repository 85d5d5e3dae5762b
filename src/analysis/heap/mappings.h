/* What a live heap and the code for its mappings ask of each other. */
#ifndef ANALYSIS_HEAP_MAPPINGS_H
#define ANALYSIS_HEAP_MAPPINGS_H

#include "analysis/heap/live_heap.h"

/* Takes an event of the heap "mmap". Mappings are followed beside any heap, for their total. */
void mappings_enter(struct live_heap *live_heap, struct process_heap *process_heap,
                    const litl_event_t *event);

void live_heap_allocate(struct live_heap *live_heap, struct process_heap *process_heap,
                        const litl_event_t *event);
void live_heap_release(struct live_heap *live_heap, struct process_heap *process_heap,
                       struct block *block, const litl_event_t *event);

/* Adds a block to the live figures only, or with a sign of -1 takes it out. */
void live_heap_post(struct live_heap *live_heap, struct process_heap *process_heap,
                    const struct block *block, uint64_t sign);

void live_heap_count_stray_free(struct live_heap *live_heap, struct process_heap *process_heap,
                                uint64_t address, const litl_event_t *event);
void live_heap_count_failure(struct live_heap *live_heap, struct process_heap *process_heap,
                             const litl_event_t *event);

#endif
