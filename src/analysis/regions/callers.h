/* Call paths turned round: each region's exclusive time, divided among its callers. */
#ifndef ANALYSIS_REGIONS_CALLERS_H
#define ANALYSIS_REGIONS_CALLERS_H

#include "analysis/regions/regions.h"

#define CALLERS_MAX (1u << 19)

/* Fills a zeroed list, whose `items` the caller frees. Below the root are the regions, and below
 * each node its callers. A node's `site` is where it made the call; it has no region if that was
 * outside all spans. Its inclusive time and its calls are those of the region at its top.
 *
 * Nodes with less than `smallest` get no callers, and none do once there are CALLERS_MAX. False
 * when out of memory. */
bool callers_find(path_nodes_t *callers, const path_nodes_t *paths, uint64_t smallest);

#endif
