/* The regions of two runs, side by side. A mean for each rank compares between runs of any sizes.
 */
#ifndef ANALYSIS_REGIONS_CHANGES_H
#define ANALYSIS_REGIONS_CHANGES_H

#include "analysis/regions/regions.h"

struct region_change {
    const struct region *region; /* of either run; null for the time outside all spans */
    struct region_side {
        struct region_totals totals;
        uint64_t mean; /* of the ranks' exclusive time */
    } older, newer;
    int64_t change; /* of the mean */
};

typedef VEC(struct region_change) region_changes_t;

/* Fills a zeroed list, with what has slowed most first. The caller frees its `items`. False when
 * out of memory. */
bool changes_find(region_changes_t *changes, const struct region_profile *older,
                  const struct region_profile *newer, enum region_source source);

#endif
