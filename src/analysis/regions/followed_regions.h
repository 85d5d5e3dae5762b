/* The regions of a job that is still running, kept up look by look. */
#ifndef ANALYSIS_REGIONS_FOLLOWED_REGIONS_H
#define ANALYSIS_REGIONS_FOLLOWED_REGIONS_H

#include "analysis/regions/regions.h"
#include "read/follow/follower.h"

/* Where a thread is now. */
struct thread_place {
    const struct thread *thread;
    const char *name; /* of its innermost span; null outside all */
    enum tracer_id tracer;
    bool is_polling; /* it has only repeated that call of MPI's, which finds nothing */
    uint64_t time;   /* for which it has been there; outside all spans, since its last event */
};
typedef VEC(struct thread_place) thread_places_t;

/* Set `filter` in a zeroed one. */
struct followed_regions {
    struct filter *filter;
    VEC(struct followed_tally *) tallies;
    struct selection range;
};

/* Both use the processes' `own`, and give false when out of memory. */

/* Reads the events of the follower's look. */
bool followed_regions_take(struct followed_regions *job, const struct follower *follower);

/* Fills a profile, whose options are set, as regions_read would if all open spans ended now, but
 * for the durations. The follower's look must be a peek. Lists the main threads of running
 * processes and those that are in a span, the longest in one place first. */
bool followed_regions_sum(struct followed_regions *job, struct region_profile *profile,
                          thread_places_t *places);

void followed_regions_free(struct followed_regions *job);

#endif
