/* What a carry keeps of its heaps. It must agree with analysis/heap/process_heap.c. */
#ifndef CARRY_HEAP_H
#define CARRY_HEAP_H

#include "carry/block_table.h"
#include "carry/store.h"

/* A mapping or a region, in a tree of such that do not overlap. */
struct range_node {
    struct carry_block block;
    uint64_t end;
    struct range_node *sides[2];
};

struct heap {
    uint32_t code;
    bool is_mappings;          /* it then has only ranges; otherwise those are its regions */
    struct heap *next;         /* that was first met after it */
    struct range_node *ranges; /* the root */
    struct map names;          /* by address: its `heap_name` events, the earlier first */
    struct map mismatches;     /* by address */
    int64_t mismatch_time;
    size_t first_index; /* in a listing */
    struct block_table table;
};

/* Set the first four members of a zeroed one. */
struct heaps {
    struct pool pool;
    struct store *store;
    const struct carry_observer *observer; /* null unless it wants blocks */
    size_t most;                           /* blocks and ranges */

    bool has_threads, distrusts_clock;
    size_t count;
    struct heap *first, *last, *recent;
    struct map by_code;
    struct carry_losses losses;
};

void heaps_take(struct heaps *heaps, const struct carry_event *event);
void heaps_take_naming(struct heaps *heaps, const struct carry_event *event);

/* Takes briefs until one needs heaps_take, and says how many. */
size_t heaps_take_briefs(struct heaps *heaps, const struct carry_brief *briefs, size_t count);

void heaps_drop_smallest(struct heaps *heaps, size_t most);

/* The rest is for the files that make up the above. */

static inline void heaps_tell(const struct heaps *heaps, struct carry_block *block,
                              enum carry_change change, const struct carry_event *event)
{
    if (heaps->observer)
        heaps->observer->block(heaps->observer->context, block, change, event);
}

void heaps_tell_stray(const struct heaps *heaps, uint64_t address, const struct carry_event *event);
void heaps_count_loss(struct heaps *heaps, uint64_t size);

/* Null when out of memory. */
struct heap *heaps_find(struct heaps *heaps, uint32_t code);

void heap_release(struct heaps *heaps, struct heap *heap, uint32_t *link, enum carry_change change,
                  const struct carry_event *event);

/* An event's words, with what it lacks filled in. */
struct heap_call {
    struct carry_block block;
    uint64_t old_address, old_size;
};

void heap_take_mapping(struct heaps *heaps, struct heap *heap, const struct carry_event *event,
                       const struct heap_call *call);
void heap_take_region(struct heaps *heaps, struct heap *heap, const struct carry_event *event,
                      const struct heap_call *call);
void heap_remove_range(struct heaps *heaps, struct heap *heap, struct range_node *range);

/* The first range that ends after the address, or null. */
struct range_node *heap_next_range(const struct heap *heap, uint64_t address);

#define HEAP_FOR_EACH_RANGE(range, heap)                             \
    for (struct range_node *range = heap_next_range(heap, 0); range; \
         range = heap_next_range(heap, range->end))

#endif
