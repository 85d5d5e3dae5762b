/* Figures summed by call site or by whole stack. */
#ifndef ANALYSIS_HEAP_SHARES_H
#define ANALYSIS_HEAP_SHARES_H

#include "analysis/heap/calls.h"

#define SHARE_VALUES 6

struct share {
    uint64_t values[SHARE_VALUES];
    struct location *site;
    struct origin origin; /* of its heaviest stack */
    uint64_t heaviest;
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

/* A site's parts by whole stack, sorted, with the value that ranks as their only one. */
struct shares shares_of_site(const struct shares *shares, const struct location *site);

void shares_free(struct shares *shares);

#endif
