/* Pairs the allocations and frees of an address that a clock has put out of order.
 *
 * Each address alternates between the two. So a free of no block waits for a later allocation, and
 * a block that is handed out again waits for a later free. With a clock that orders threads, they
 * wait only for other threads' events of the same time. */
#ifndef ANALYSIS_HEAP_REORDER_H
#define ANALYSIS_HEAP_REORDER_H

#include "analysis/heap/process_heap.h"

enum stray_count { STRAY_UNCOUNTED, STRAY_UNMATCHED, STRAY_INHERITED };

struct mismatch {
    int64_t balance; /* allocations that lack their free; negative for the reverse */
    const litl_thread_info_t *thread;
    enum stray_count count;
    uint64_t counted, repeated; /* what it has added to the figures */
};

static inline uint64_t *stray_count_in(struct counts *counts, enum stray_count count)
{
    return count == STRAY_INHERITED ? &counts->inherited : &counts->unmatched;
}

/* `count` is the figure that the mismatch has raised. While any waits, the heap has no
 * `event_name`, which keeps its events off the fast path. */
void reorder_note_stray_free(struct process_heap *heap, uint64_t address, const litl_event_t *event,
                             enum stray_count count, bool is_repeated);
void reorder_note_missed_free(struct process_heap *heap, const litl_event_t *event,
                              uint64_t blocks);

/* Gives up all that wait. */
void reorder_forget(struct process_heap *heap);

/* Whether a free or an allocation is the other half of a mismatch, which is then taken back. */
bool reorder_takes_free(struct process_heap *heap, uint64_t address, const litl_event_t *event);
bool reorder_takes_allocation(struct process_heap *heap, const litl_event_t *event);

#endif
