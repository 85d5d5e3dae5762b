/* Figures summed by call site or by whole stack. */
#ifndef ANALYSIS_SITES_SHARES_H
#define ANALYSIS_SITES_SHARES_H

#include "analysis/sites/calls.h"

#define SHARE_VALUES 6

struct share {
    uint64_t values[SHARE_VALUES];
    struct location *site;
    struct origin origin; /* of its heaviest stack */
    uint64_t heaviest;    /* what that stack has of the value that ranks */
    uint64_t key;         /* for sorting */
};

struct share_part {
    const struct location *site;
    struct origin origin;
    uint64_t value; /* the one that ranks */
};

/* Set the options of a zeroed one. Running out of memory sets `calls->has_failed`. */
struct shares {
    struct calls *calls;
    bool by_stack;
    bool by_line;     /* a site is all the variables of its line */
    unsigned order;   /* the value that ranks shares and their stacks */
    bool drops_zeros; /* sorting leaves out the shares where that is 0 */
    unsigned largest; /* a bit for each value that is a maximum, not a sum */
    bool keeps_parts; /* each addition to the value that ranks */

    VEC(struct share) list;
    VEC(struct share_part) parts;
    struct table numbers;
    uint64_t totals[SHARE_VALUES];
};

/* Values that are all 0 are passed over, without naming the stack. */
void shares_add(struct shares *shares, const struct origin *origin,
                const uint64_t values[SHARE_VALUES]);

/* Puts the largest first. Nothing can be added after that. */
void shares_sort(struct shares *shares);

/* Keeps those that are among the `count` largest by any value, so that a table of them starts right
 * however it is sorted. */
void shares_keep_leaders(struct shares *shares, size_t count);

/* The next two need the parts. This sums a site's whole stacks over the processes, and gives the
 * heaviest, and how many there are. */
struct share shares_heaviest_stack(const struct shares *shares, const struct share *share,
                                   size_t *count);

/* Whether the first site has so many callers that they would say more than it does. */
bool shares_likely_wrapper(const struct shares *shares);

void shares_free(struct shares *shares);

#endif
