/* A binary heap of things that each have a next event, the earliest on top. */
#ifndef READ_TIME_HEAP_H
#define READ_TIME_HEAP_H

#include <stdbool.h>

#include "base/bytes.h"

struct time_item {
    int64_t time;
    size_t order; /* breaks ties */
    void *owner;
};

static inline bool time_item_precedes(const struct time_item *a, const struct time_item *b)
{
    return (a->time < b->time) | ((a->time == b->time) & (a->order < b->order));
}

/* Restores the heap after the item at `at` has grown. */
static inline void time_heap_sift(struct time_item *items, size_t count, size_t at)
{
    struct time_item item = items[at];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (unlikely(at >= 64) && 4 * child + 10 < count) /* a large heap is not in the cache */
            for (size_t i = 3; i <= 10; i += 2)
                __builtin_prefetch(&items[4 * child + i]);
        if (child + 1 < count)
            child += time_item_precedes(&items[child + 1], &items[child]);
        if (!time_item_precedes(&items[child], &item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

static inline void time_heap_make(struct time_item *items, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        time_heap_sift(items, count, at);
}

#endif
