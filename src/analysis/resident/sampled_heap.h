/* Page samples together with the blocks that were live when they were taken.
 *
 * Choose a sample for each process, and then visit them. Each process is replayed alone, and only
 * about one for each of the input's threads is in memory at once. Workers do not share this: worker
 * 0 does it all. */
#ifndef ANALYSIS_RESIDENT_SAMPLED_HEAP_H
#define ANALYSIS_RESIDENT_SAMPLED_HEAP_H

#include "analysis/resident/sample_choice.h"

struct sampled_heap {
    struct process *process;
    struct page_sample sample;

    /* The scope's heap, and the program's own mappings, which for the heap "mmap" are the same.
     * `blocks.slots` has just the live blocks, by address. A block's `stack_total` leads to its
     * `origin`; it is 0 if the filter hides the block. What a forked child has inherited is here
     * too, with the parent as its origin's process. */
    struct process_heap *heap, *mappings;
    struct range_set large_blocks; /* what any block of 64 KiB or more has covered */
    /* The program runs on during a sample, and a free is recorded before it is done. So the sample
     * may have the pages of these large blocks and mappings, though they are not live at its time.
     */
    struct range_set changing;

    /* Blocks or frees may be missing, for a reason other than sampling: an attach, a pause, lost
     * events, a parent that is not in the trace, or a recording without that heap. */
    bool lacks_blocks;

    struct process_heap heaps[2]; /* what the two pointers lead to */
};

/* Hears of one process, on any thread, but for one at a time and in the choice's order. So it may
 * name sites. The heap is gone afterwards; origins stay good. False when out of memory. */
typedef bool sampled_heap_fn(void *context, const struct sampled_heap *sampled);

/* A sample that turns out to be damaged is reported as that, and passed over. Returns 0 or reports
 * a failure. */
int sampled_heaps_visit(const struct heap_scope *scope, const struct sample_choice *choice,
                        sampled_heap_fn *visit, void *context);

/* The resident bytes of any range of addresses. page_sample_measure tells more. */
static inline uint64_t sampled_heap_resident(const struct sampled_heap *sampled, uint64_t start,
                                             uint64_t end)
{
    struct page_totals totals = {0};

    page_sample_measure(&sampled->sample, start, end, &totals, NULL);
    return totals.resident;
}

static inline const struct origin *sampled_heap_origin(const struct process_heap *heap,
                                                       const struct block *block)
{
    return &heap->stack_totals.items[block->stack_total].origin;
}

/* For lists by site. As in every such list, an inherited block counts in the parent only. */
static inline bool sampled_heap_lists(const struct sampled_heap *sampled, const struct block *block)
{
    return block->stack_total &&
           sampled_heap_origin(sampled->heap, block)->process == sampled->process;
}

/* What so many bytes of a block stand for, which is more if the heap's blocks were sampled. */
static inline uint64_t sampled_heap_scale(const struct process_heap *heap,
                                          const struct block *block, uint64_t bytes)
{
    if (likely(!heap->sample_interval) || !block->size)
        return bytes;
    double whole = (double)live_heap_weigh(heap, block).bytes;
    return MAX(bytes, (uint64_t)MIN((double)bytes * whole / (double)block->size + 0.5, 1e18));
}

#endif
