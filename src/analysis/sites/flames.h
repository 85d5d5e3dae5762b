/* Flame graphs: one tree of calls, and for each moment the bytes at its nodes. Their size is
 * bounded, whatever the trace. Running out of memory sets `tree.has_failed`. */
#ifndef ANALYSIS_SITES_FLAMES_H
#define ANALYSIS_SITES_FLAMES_H

#include "analysis/sites/tree.h"

struct flame_share {
    uint32_t node;
    uint64_t bytes; /* its own, and those of the children that are left out */
};

struct flame {
    const char *kind;
    uint64_t elapsed, bytes;
    size_t first, end; /* among the shares */
    uint64_t left_out; /* bytes in nodes that were not kept */
};

struct flame_name {
    const struct location *location;
    uint64_t width; /* of its widest frame in any graph, in millionths; 0 if it has none */
};

/* A zeroed one is empty. */
struct flames {
    struct tree tree;
    VEC(uint32_t) leaves; /* for each stack; 0 until it is needed */
    VEC(struct flame_share) shares;
    VEC(struct flame) list;
    VEC(struct flame_name) names; /* by location; once finished, the widest first */

    /* Of the graph that is being kept. */
    VEC(uint64_t) own; /* by node */
    VEC(struct flame_share) kept;
};

/* Adds the bytes of a stack, which the caller numbers, to the graph that is being made. */
void flames_count(struct flames *flames, struct calls *calls, size_t stack,
                  const struct origin *origin, uint64_t bytes);

/* Ends that graph. It is kept whole if it has at most `max_nodes` stacks and the tree is small;
 * otherwise that many of its largest nodes are. Gives how many it has used. */
size_t flames_keep(struct flames *flames, const char *kind, uint64_t elapsed, size_t max_nodes);

/* After the last graph. Leaves in each node's value its number from 1 among those that the graphs
 * use, or 0. False if memory has run out. */
bool flames_finish(struct flames *flames);
void flames_free(struct flames *flames);

#endif
