/* Finds the call sites of two runs that are one, though a rebuild has moved it. */
#ifndef ANALYSIS_HEAP_SITE_MATCH_H
#define ANALYSIS_HEAP_SITE_MATCH_H

#include "analysis/heap/live_heap.h"
#include "analysis/sites/calls.h"

enum side { BEFORE, AFTER };

/* A zeroed one is empty. */
struct site_match {
    bool has_failed;       /* memory has run out */
    struct table sites[2]; /* by the id of a location */
};

/* Says what a site has allocated in one run. */
void site_match_add(struct site_match *match, enum side side, struct location *site,
                    struct amount allocated);

void site_match_pair(struct site_match *match, const struct trace_set *before,
                     const struct trace_set *after);

/* The same site in the other run; null if it has none there. */
struct location *site_match_partner(const struct site_match *match, enum side side,
                                    const struct location *site);

void site_match_free(struct site_match *match);

#endif
