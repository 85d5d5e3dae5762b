/* What each call site has allocated, against how much of that is resident. */
#ifndef ANALYSIS_RESIDENT_RESIDENT_SITES_H
#define ANALYSIS_RESIDENT_RESIDENT_SITES_H

#include "analysis/resident/sampled_heap.h"
#include "analysis/sites/tree.h"

enum { SITE_RESIDENT, SITE_LIVE, SITE_NOT_RESIDENT, SITE_BLOCKS };

/* A block's resident bytes are those of its requested bytes that lie on resident pages. So blocks
 * that share a page each get their part of it, whichever of them has touched it. */
struct resident_sites {
    struct sample_choice choice;
    struct shares shares;
    struct tree *tree; /* of the resident bytes; filled and summed too, unless it is null */
};

/* Set `tree`, and the calls of the shares, in a zeroed one. Returns 0, also if no process has a
 * sample, or reports a failure. Free it in either case, which leaves the tree. */
int resident_sites_find(struct resident_sites *sites, struct heap_analysis *analysis,
                        const struct moment *moment);
void resident_sites_free(struct resident_sites *sites);

#endif
