/* A histogram of durations, for percentiles that are within 1/32 of the true ones. Its memory
 * follows the number of powers of two that they spread over. */
#ifndef ANALYSIS_REGIONS_DURATIONS_H
#define ANALYSIS_REGIONS_DURATIONS_H

#include <stdbool.h>

#include "base/bytes.h"

#define DURATION_STEP_BITS 4
#define DURATION_STEPS (1u << DURATION_STEP_BITS)

/* A zeroed one is empty. Octave 0 has the values under DURATION_STEPS, and each other one a power
 * of two in equal steps. */
struct durations {
    uint64_t (*octaves)[DURATION_STEPS];
    unsigned first, count; /* of the octaves that it holds */
    uint64_t shortest, longest;
};

/* These give false when out of memory. The first is for the second. */
bool durations_make_room(struct durations *durations, unsigned octave);

ALWAYS_INLINE bool durations_add(struct durations *durations, uint64_t duration, uint64_t times)
{
    unsigned shift = 63 - DURATION_STEP_BITS - (unsigned)__builtin_clzll(duration | DURATION_STEPS);
    unsigned octave = shift + (duration >= DURATION_STEPS);

    if (unlikely(octave - durations->first >= durations->count) &&
        !durations_make_room(durations, octave))
        return false;
    durations->octaves[octave - durations->first][(duration >> shift) % DURATION_STEPS] += times;
    durations->shortest = MIN(durations->shortest, duration);
    durations->longest = MAX(durations->longest, duration);
    return true;
}

bool durations_merge(struct durations *into, const struct durations *from);

/* The least duration that this percentage of them do not exceed; 0 if there are none. */
uint64_t durations_percentile(const struct durations *durations, unsigned percent);

void durations_free(struct durations *durations);

#endif
