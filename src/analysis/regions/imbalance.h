/* How unevenly the ranks were busy, and with what. A rank is busy while it computes or does I/O; in
 * a trace with only samples, while it uses a processor. */
#ifndef ANALYSIS_REGIONS_IMBALANCE_H
#define ANALYSIS_REGIONS_IMBALANCE_H

#include "analysis/regions/regions.h"

struct rank_load {
    const struct rank_profile *rank;
    uint64_t busy;
    /* It is further from the median than a tenth of that, and than 5 robust standard deviations. */
    bool is_outlier;
    const struct region *cause; /* where it differs most from the mean, its way; may be null */
};

/* Work that one rank has more of than the mean. */
struct uneven_work {
    const struct region *region; /* a span, or a sampled function */
    const struct location *site; /* may be null */
    bool is_lead_in;             /* it is the time outside all spans, before that region */
    struct time_spread spread;
};

/* A zeroed one is empty. It must not outlive the profile. */
struct imbalance {
    VEC(struct rank_load) ranks; /* those that are compared, the busiest first */
    uint64_t mean, median;
    size_t outlier_count;
    VEC(struct uneven_work) work[REGION_SOURCES]; /* the most uneven first */
};

/* Lead-ins need the profile's paths. False when out of memory. */
bool imbalance_find(struct imbalance *imbalance, const struct region_profile *profile);
void imbalance_free(struct imbalance *imbalance);

#endif
