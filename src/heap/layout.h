/* Where a process's live blocks lie, and the free space between them. doc/heap.md has the rules. */
#ifndef HEAP_LAYOUT_H
#define HEAP_LAYOUT_H

#include "heap/replay.h"

struct heap_region {
    uint64_t start, end;
    const struct block *blocks; /* those that start in it, by address */
    size_t block_count;
    uint64_t used; /* requested bytes */
    struct amount free;
};

struct layout {
    const struct ledger *ledger;
    const struct space *space;
    VEC(struct heap_region) regions; /* by address */
    struct amount free;
    uint64_t bytes;
};

/* Sorts the space's blocks, so its replay cannot go on. */
void layout_build(struct layout *layout, const struct ledger *ledger, struct space *space);
void layout_free(struct layout *layout);

/* What a block takes, with the allocator's header and rounding. */
struct extent layout_footprint(const struct ledger *ledger, const struct block *block);

/* Calls `visit` for each run of free bytes. Between sampled blocks, none is known to be free. */
void layout_visit_free(const struct layout *layout, const struct heap_region *region,
                       void (*visit)(void *context, struct extent run), void *context);

/* Of the spaces that count, the one with the most live bytes; null if none counts. */
struct space *layout_largest_space(const struct replay *replay);

#endif
