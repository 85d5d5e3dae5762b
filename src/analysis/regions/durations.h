/* A histogram of durations, for percentiles that are within 1/32 of the true ones. Its memory
 * follows the number of powers of two that they spread over. */
#ifndef ANALYSIS_REGIONS_DURATIONS_H
#define ANALYSIS_REGIONS_DURATIONS_H

#include <stdbool.h>

#include "format/span_fields.h"

/* A zeroed one is empty. */
struct durations {
    uint64_t *buckets;
    unsigned first, count; /* of the buckets that it holds */
    uint64_t shortest;
    uint64_t range; /* the longest less the shortest, plus 1 */
};

static inline uint64_t durations_longest(const struct durations *durations)
{
    return durations->count ? durations->shortest + durations->range - 1 : 0;
}

/* These give false when out of memory. The first makes these two durations part of its range. */
bool durations_widen(struct durations *durations, uint64_t shortest, uint64_t longest);

ALWAYS_INLINE bool durations_add(struct durations *durations, uint64_t duration, uint64_t times)
{
    if (unlikely(duration - durations->shortest >= durations->range) &&
        !durations_widen(durations, duration, duration))
        return false;
    durations->buckets[durations_bucket(duration) - durations->first] += times;
    return true;
}

/* Leaves `from` empty. */
bool durations_merge(struct durations *into, struct durations *from);

/* The least duration that this percentage of them do not exceed; 0 if there are none. */
uint64_t durations_percentile(const struct durations *durations, unsigned percent);

/* A duration that more than `count` of them are longer than; 0 if none is known. */
uint64_t durations_exceeded_by(const struct durations *durations, uint64_t count);

/* The second adds to what it has. */
struct wire;
void durations_pack(const struct durations *durations, struct wire *wire);
bool durations_unpack(struct durations *durations, struct wire *wire);

/* Leaves it empty. */
void durations_free(struct durations *durations);

#endif
