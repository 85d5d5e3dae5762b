/* Stretches of a thread's time, kept as a weighted sample once there are too many. */
#ifndef ANALYSIS_WAITS_STRETCHES_H
#define ANALYSIS_WAITS_STRETCHES_H

#include "read/trace_set.h"

struct stretch {
    const struct thread *thread;
    int64_t start, end;
    uint64_t ns; /* that it stands for: its length, until others are merged into it */
};

/* These hold for any times that a file may give. */
static inline uint64_t ns_between(int64_t start, int64_t end)
{
    return end > start ? (uint64_t)end - (uint64_t)start : 0;
}

/* As qsort, for stretches and their ends, which mostly come in order. */
static inline void sort_unless_sorted(void *items, size_t count, size_t size,
                                      int (*compare)(const void *, const void *))
{
    for (size_t i = 1; i < count; i++)
        if (compare((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
}

/* Keeps one of the two, with a chance that follows its `ns`, to stand for both. So totals stay
 * exact, and shares are unbiased. `random` is any number at first. */
static inline void stretch_merge(struct stretch *kept, const struct stretch *other,
                                 uint64_t *random)
{
    uint64_t ns = kept->ns + other->ns;

    *random = *random * 6364136223846793005u + 1442695040888963407u;
    if ((double)(int64_t)(*random >> 11) * 0x1p-53 * (double)ns >= (double)kept->ns)
        *kept = *other;
    kept->ns = ns;
}

#endif
