/* A live heap for each heap that comes along. */
#ifndef ANALYSIS_HEAP_LIVE_HEAPS_H
#define ANALYSIS_HEAP_LIVE_HEAPS_H

#include "analysis/heap/live_heap.h"

#define LIVE_HEAPS_MAX 256

/* Set the first two of a zeroed one. */
struct live_heaps {
    struct trace_set *input;
    struct filter *filter;
    VEC(struct live_heap *) list;
    struct table by_name; /* by the address of a heap's name */
    bool is_full;
};

/* Opens it if need be. Null, after a note, for the heaps past LIVE_HEAPS_MAX. */
struct live_heap *live_heaps_find(struct live_heaps *live_heaps, const char *heap);
void live_heaps_close(struct live_heaps *live_heaps);

#endif
