/* Pairs the allocations and frees of an address that a clock has put out of order.
 *
 * Each address alternates between the two. So a free of no block waits for a later allocation, and
 * a block that is handed out again waits for a later free. With a clock that orders threads, they
 * wait only for other threads' events of the same time. */
#ifndef ANALYSIS_HEAP_REORDER_H
#define ANALYSIS_HEAP_REORDER_H

#include "analysis/heap/live_heap.h"

/* `count` is the figure that the mismatch has raised, or null. While any waits, the space has no
 * `heap_name`, which keeps its events off the live heap's fast path. */
void reorder_note_stray_free(struct process_heap *process_heap, uint64_t address,
                             const litl_event_t *event, uint64_t *count, bool is_repeated);
void reorder_note_missed_free(struct process_heap *process_heap, const litl_event_t *event,
                              uint64_t blocks);

/* Whether a free or an allocation is the other half of a mismatch, which is then taken back. */
bool reorder_takes_free(struct process_heap *process_heap, uint64_t address,
                        const litl_event_t *event);
bool reorder_takes_allocation(struct live_heap *live_heap, struct process_heap *process_heap,
                              const litl_event_t *event);

/* Whether a mismatch may be the clock's doing, however far apart its halves are. A forked child
 * frees blocks that it did not allocate, so there only a sure cause counts. */
static inline bool reorder_distrusts_clock(const struct process_heap *process_heap)
{
    return process_heap->has_threads &&
           (process_heap->clock_order == CLOCK_CANNOT_ORDER ||
            (process_heap->clock_order == CLOCK_MAY_ORDER && !process_heap->process->has_parent));
}

#endif
