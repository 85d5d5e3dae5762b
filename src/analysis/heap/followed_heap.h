/* One heap of a job that is still running, kept up look by look. */
#ifndef ANALYSIS_HEAP_FOLLOWED_HEAP_H
#define ANALYSIS_HEAP_FOLLOWED_HEAP_H

#include "analysis/heap/results.h"
#include "base/radix_sort.h"
#include "read/follow/follower.h"

/* Set `scope` in a zeroed one, with the heap's name as the user gave it, or null. */
struct followed_heap {
    struct heap_scope scope;

    VEC(struct process_heap *) heaps;
    VEC(struct rank_total *) ranks;
    struct table by_rank;
    struct level level;
    struct amount allocated; /* without carried blocks, so it never falls */
    uint64_t heap_events;

    struct read_context context;
    VEC(struct level_change) changes;
    VEC(struct radix_item) order;
};

/* Enters the events of the follower's look. It uses the processes' `own`. False when out of memory.
 */
bool followed_heap_take(struct followed_heap *job, const struct follower *follower);

/* Fills in the counts, the peak, the holdings, and the ranks that are running, as heap_summarize
 * does. Adds each stack's live bytes and blocks, and those allocated, to the sites, and sorts them.
 * False when out of memory. */
bool followed_heap_sum(const struct followed_heap *job, struct heap_summary *summary,
                       struct shares *sites);

void followed_heap_free(struct followed_heap *job);

#endif
