/* Ranges of addresses that do not overlap, in order. */
#ifndef ANALYSIS_HEAP_RANGES_H
#define ANALYSIS_HEAP_RANGES_H

#include "base/bytes.h"
#include "base/vec.h"

struct extent {
    uint64_t start, end;
};

/* A zeroed one is empty. */
struct ranges {
    VEC(struct extent) list;
    uint64_t bytes;
};

/* The first that ends after this address, or their count. */
size_t ranges_find(const struct ranges *ranges, uint64_t address);

/* Hears of a range that is about to lose `part`. */
typedef void ranges_fn(void *context, struct extent whole, struct extent part);

/* Takes these addresses out. `on_cut` may be null. Both give false when out of memory. */
bool ranges_cut(struct ranges *ranges, struct extent cut, ranges_fn *on_cut, void *context);

/* It replaces whatever it overlaps. */
bool ranges_add(struct ranges *ranges, struct extent range);

#endif
