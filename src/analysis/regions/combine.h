/* Adds tallies, whose stacks have been named, to one table of a profile. */
#ifndef ANALYSIS_REGIONS_COMBINE_H
#define ANALYSIS_REGIONS_COMBINE_H

#include "analysis/regions/tally.h"

/* What the rank that is being added has of a path. */
struct rank_path {
    uint64_t time, exclusive, lead_in;
    bool is_listed;
};

/* Set `profile` and `source` in a zeroed one. Running out of memory sets `has_failed` in the
 * profile's calls. */
struct region_combiner {
    struct region_profile *profile;
    struct rank_profile *rank;
    enum region_source source;

    VEC(uint32_t) places; /* by region: its place in the rank's list, plus 1 */
    VEC(uint64_t) stamps; /* by sampled function: the latest stack that has it */
    uint64_t stack_count;
    VEC(struct rank_path) rank_paths;
    VEC(uint32_t) listed_paths;
    struct table line_times;
};

/* The tally is of the profile's last rank, and loses its durations. */
void regions_combine(struct region_combiner *combiner, struct tally *tally);

/* After a rank's last tally, and before the next rank is added. */
void regions_combine_end_rank(struct region_combiner *combiner);

/* After the last rank. It frees the combiner. */
void regions_combine_finish(struct region_combiner *combiner);

#endif
