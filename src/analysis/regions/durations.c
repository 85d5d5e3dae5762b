/* Grows, merges and reads histograms of durations. */
#include "config.h"

#include "analysis/regions/durations.h"

#include "analysis/parts/wire.h"

bool durations_widen(struct durations *durations, uint64_t shortest, uint64_t longest)
{
    if (durations->count) {
        shortest = MIN(shortest, durations->shortest);
        longest = MAX(longest, durations_longest(durations));
    }
    unsigned first = durations_bucket(shortest) & ~(DURATION_STEPS - 1);
    unsigned count = (durations_bucket(longest) | (DURATION_STEPS - 1)) + 1 - first;

    if (count != durations->count) {
        uint64_t *buckets = calloc(count, sizeof *buckets);

        if (!buckets)
            return false;
        if (durations->count)
            memcpy(buckets + (durations->first - first), durations->buckets,
                   durations->count * sizeof *buckets);
        free(durations->buckets);
        durations->buckets = buckets;
    }
    *durations =
        (struct durations){durations->buckets, first, count, shortest, longest - shortest + 1};
    return true;
}

bool durations_merge(struct durations *into, struct durations *from)
{
    if (!into->count) {
        *into = *from;
        *from = (struct durations){0};
    }
    if (from->count && !durations_widen(into, from->shortest, durations_longest(from)))
        return false;
    for (unsigned i = 0; i < from->count; i++)
        into->buckets[from->first - into->first + i] += from->buckets[i];
    durations_free(from);
    return true;
}

static uint64_t middle_of(unsigned bucket)
{
    unsigned octave = bucket / DURATION_STEPS, step = bucket % DURATION_STEPS;

    if (!octave)
        return step;
    return ((uint64_t)(DURATION_STEPS + step) << (octave - 1)) + ((uint64_t)1 << (octave - 1)) / 2;
}

uint64_t durations_percentile(const struct durations *durations, unsigned percent)
{
    uint64_t total = 0, seen = 0, longest = durations_longest(durations);

    for (unsigned i = 0; i < durations->count; i++)
        total += durations->buckets[i];
    uint64_t wanted = total / 100 * percent + (total % 100 * percent + 99) / 100;
    for (unsigned i = 0; wanted < total && i < durations->count; i++)
        if ((seen += durations->buckets[i]) >= wanted) {
            uint64_t middle = middle_of(durations->first + i);

            return MIN(MAX(middle, durations->shortest), longest);
        }
    return longest;
}

uint64_t durations_exceeded_by(const struct durations *durations, uint64_t count)
{
    uint64_t seen = 0;

    for (unsigned i = durations->count; i--;)
        if ((seen += durations->buckets[i]) > count)
            return durations->first + i ? middle_of(durations->first + i - 1) : 0;
    return 0;
}

void durations_pack(const struct durations *durations, struct wire *wire)
{
    wire_put(wire, durations->count);
    if (!durations->count)
        return;
    wire_put(wire, durations->shortest);
    wire_put(wire, durations_longest(durations));
    for (unsigned i = 0; i < durations->count; i++) {
        if (durations->buckets[i]) {
            wire_put(wire, durations->buckets[i]);
            wire_put(wire, durations->first + i);
        }
    }
    wire_put(wire, 0);
}

bool durations_unpack(struct durations *durations, struct wire *wire)
{
    if (!wire_take(wire))
        return true;
    uint64_t shortest = wire_take(wire);
    if (!durations_widen(durations, shortest, wire_take(wire)))
        return false;
    for (uint64_t count; (count = wire_take(wire));)
        durations->buckets[wire_take(wire) - durations->first] += count;
    return true;
}

void durations_free(struct durations *durations)
{
    free(durations->buckets);
    *durations = (struct durations){0};
}
