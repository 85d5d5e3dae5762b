/* Any number of ranges that do not overlap: a process's mappings, or a named heap's regions. */
#ifndef ANALYSIS_HEAP_RANGE_SET_H
#define ANALYSIS_HEAP_RANGE_SET_H

#include "analysis/heap/ranges.h"

/* A zeroed one is empty. */
struct range_set {
    VEC(struct ranges) parts; /* in order, and none empty */
    uint64_t bytes;
};

/* The first that ends after this address, or null. Valid until the set changes. */
const struct extent *range_set_find(const struct range_set *set, uint64_t address);

#define FOR_EACH_RANGE(at, set)                                \
    for (const struct extent *at = range_set_find(set, 0); at; \
         (at) = range_set_find(set, (at)->end))

/* As ranges_cut and ranges_add. */
bool range_set_cut(struct range_set *set, struct extent cut, ranges_fn *on_cut, void *context);
bool range_set_add(struct range_set *set, struct extent range);

void range_set_free(struct range_set *set);

#endif
