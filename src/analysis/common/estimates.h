/* How far from the truth a figure may be that comes from samples. */
#ifndef ANALYSIS_COMMON_ESTIMATES_H
#define ANALYSIS_COMMON_ESTIMATES_H

#include <math.h>

#include "base/bytes.h"

#define ESTIMATE_DEVIATIONS 3

struct estimate {
    uint64_t value;
    uint64_t weight; /* the most that a sample stands for beyond itself; 0 if the value is exact */
};

/* Samples are a Poisson count. These give the true amounts from which the value would lie
 * ESTIMATE_DEVIATIONS standard deviations away, or a little more. */
static inline uint64_t estimate_bound(struct estimate estimate, int side)
{
    double root =
        sqrt((double)estimate.value) + side * ESTIMATE_DEVIATIONS * sqrt((double)estimate.weight);

    return !estimate.weight ? estimate.value : root < 0 ? 0 : (uint64_t)MIN(root * root, 1e18);
}

static inline uint64_t estimate_most(struct estimate estimate)
{
    return estimate_bound(estimate, 1);
}

static inline uint64_t estimate_least(struct estimate estimate)
{
    return estimate_bound(estimate, -1);
}

#endif
