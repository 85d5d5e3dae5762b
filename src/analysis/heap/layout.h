/* Where a process's live blocks lie, and the free space between them. doc/heap.md has the rules. */
#ifndef ANALYSIS_HEAP_LAYOUT_H
#define ANALYSIS_HEAP_LAYOUT_H

#include "analysis/common/arrays.h"
#include "analysis/heap/replay.h"

struct heap_region {
    uint64_t start, end;
    const struct block *blocks; /* those that start in it, by address */
    size_t block_count;
    uint64_t used; /* requested bytes */
    struct amount free;
};

struct layout {
    const struct live_heap *live_heap;
    const struct process_heap *process_heap;
    VEC(struct heap_region) regions; /* by address */
    struct amount free;
    uint64_t bytes;
    bool has_failed;
};

/* Sorts the process's blocks, so its replay cannot go on. False when out of memory. */
bool layout_build(struct layout *layout, const struct live_heap *live_heap,
                  struct process_heap *process_heap);
void layout_free(struct layout *layout);

/* Keeps only this many regions, the largest. */
void layout_keep_largest(struct layout *layout, size_t count);

/* What a block takes, with the allocator's header and rounding. */
struct extent layout_footprint(const struct live_heap *live_heap, const struct block *block);

/* Calls `visit` for each run of free bytes. Between sampled blocks, none is known to be free. */
void layout_visit_free(const struct layout *layout, const struct heap_region *region,
                       void (*visit)(void *context, struct extent run), void *context);

/* Of the processes that count, the one with the most live bytes; null if none counts. */
struct process_heap *layout_largest_heap(const struct replay *replay);

/* What the space between its blocks is, in words. */
static inline const char *layout_gap_words(const struct layout *layout)
{
    const struct process_heap *heap = layout->process_heap;

    return heap->sample_interval      ? "free, or not sampled"
           : heap->has_unknown_blocks ? "free, or unknown"
                                      : "free";
}

#endif
