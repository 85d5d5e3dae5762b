/* Grows, merges and reads histograms of durations. */
#include "config.h"

#include "analysis/regions/durations.h"

#include <stdlib.h>

bool durations_make_room(struct durations *durations, unsigned octave)
{
    unsigned old_first = durations->count ? durations->first : octave;
    unsigned first = MIN(old_first, octave), end = MAX(old_first + durations->count, octave + 1);

    if (end - first == durations->count)
        return true;
    uint64_t(*octaves)[DURATION_STEPS] = calloc(end - first, sizeof *octaves);
    if (!octaves)
        return false;
    if (durations->count)
        memcpy(octaves + (old_first - first), durations->octaves,
               durations->count * sizeof *octaves);
    else
        durations->shortest = UINT64_MAX;
    free(durations->octaves);
    durations->octaves = octaves;
    durations->first = first;
    durations->count = end - first;
    return true;
}

bool durations_merge(struct durations *into, const struct durations *from)
{
    if (!from->count)
        return true;
    if (!durations_make_room(into, from->first) ||
        !durations_make_room(into, from->first + from->count - 1))
        return false;
    for (unsigned i = 0; i < from->count; i++)
        for (unsigned step = 0; step < DURATION_STEPS; step++)
            into->octaves[from->first - into->first + i][step] += from->octaves[i][step];
    into->shortest = MIN(into->shortest, from->shortest);
    into->longest = MAX(into->longest, from->longest);
    return true;
}

static uint64_t middle_of(unsigned octave, unsigned step)
{
    if (!octave)
        return step;
    return ((uint64_t)(DURATION_STEPS + step) << (octave - 1)) + ((uint64_t)1 << (octave - 1)) / 2;
}

uint64_t durations_percentile(const struct durations *durations, unsigned percent)
{
    unsigned steps = durations->count * DURATION_STEPS;
    uint64_t total = 0, seen = 0;

    for (unsigned i = 0; i < steps; i++)
        total += durations->octaves[i / DURATION_STEPS][i % DURATION_STEPS];
    uint64_t wanted = total / 100 * percent + (total % 100 * percent + 99) / 100;
    for (unsigned i = 0; wanted < total && i < steps; i++)
        if ((seen += durations->octaves[i / DURATION_STEPS][i % DURATION_STEPS]) >= wanted) {
            uint64_t middle = middle_of(durations->first + i / DURATION_STEPS, i % DURATION_STEPS);

            return MIN(MAX(middle, durations->shortest), durations->longest);
        }
    return durations->longest;
}

void durations_free(struct durations *durations)
{
    free(durations->octaves);
}
