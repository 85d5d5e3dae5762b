/* Brings worker 0 the bytes of each distinct stack while a replay is under way. */
#ifndef ANALYSIS_HEAP_GATHER_FLAMES_H
#define ANALYSIS_HEAP_GATHER_FLAMES_H

#include "analysis/heap/stack_records.h"
#include "analysis/sites/flames.h"

/* It serves one replay. A zeroed one is empty. */
struct flame_gatherer {
    struct table site_hashes, by_hash; /* the second has places in `sums`, from 1 */
    VEC(uint32_t) places;              /* the same by stack total; 0 until it has had bytes */
    VEC(struct stack_sum) sums;
    struct table leaves; /* on worker 0: a number for flames_count, by hash */
};

/* Adds one of this worker's stack totals, in their order. */
void flame_gatherer_add(struct flame_gatherer *gatherer, struct live_heap *job, size_t number,
                        uint64_t bytes);

/* Counts on worker 0 what all have added, as if it had gone through the whole job's stack totals.
 * All workers call it together. */
void flame_gatherer_count(struct flame_gatherer *gatherer, struct live_heap *job,
                          struct flames *flames, struct calls *calls);

void flame_gatherer_free(struct flame_gatherer *gatherer);

#endif
