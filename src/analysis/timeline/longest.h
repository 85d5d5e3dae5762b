/* Chooses the longest of any number of things, in bounded memory. The caller keeps the things. */
#ifndef ANALYSIS_TIMELINE_LONGEST_H
#define ANALYSIS_TIMELINE_LONGEST_H

#include "base/bytes.h"
#include "base/vec.h"
#include "read/time_heap.h"

#define LONGEST_NONE SIZE_MAX

/* Set the limit of a zeroed one, to at least 1. Free `heap.items`. */
struct longest {
    size_t limit;
    uint64_t offered;
    int64_t left_out; /* the length of the longest that is not kept */
    bool has_failed;  /* memory has run out */
    VEC(struct time_item) heap;
};

/* Gives the place in which to keep it: the next new one, that of a shorter one, or LONGEST_NONE. */
static inline size_t longest_offer(struct longest *longest, int64_t length)
{
    size_t place = longest->heap.count;

    longest->offered++;
    if (place < longest->limit) {
        if (!vec_push(&longest->heap, (struct time_item){length, place, NULL})) {
            longest->has_failed = true;
            return LONGEST_NONE;
        }
        if (place + 1 == longest->limit)
            time_heap_make(longest->heap.items, longest->limit);
        return place;
    }
    struct time_item *shortest = longest->heap.items;
    longest->left_out = MAX(longest->left_out, MIN(length, shortest->time));
    if (length <= shortest->time)
        return LONGEST_NONE;
    place = shortest->order;
    shortest->time = length;
    time_heap_sift(longest->heap.items, longest->limit, 0);
    return place;
}

#endif
