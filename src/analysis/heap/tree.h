/* Stacks joined into a tree of calls. */
#ifndef ANALYSIS_HEAP_TREE_H
#define ANALYSIS_HEAP_TREE_H

#include "analysis/heap/calls.h"

struct tree_node {
    struct location *location; /* null in the root, which is node 0 */
    uint32_t parent;           /* always a lower number */
    uint64_t value, count;
};

/* Set the options of a zeroed one. */
struct tree {
    bool is_bottom_up; /* call sites are next to the root, and their callers below them */
    bool by_function;
    bool has_counts; /* of blocks, beside the values */

    VEC(struct tree_node) nodes;
    struct table children;
};

/* The child of this node at this location, made if need be. */
uint32_t tree_child(struct tree *tree, uint32_t parent, struct location *location);

/* The node at which this stack ends. */
uint32_t tree_add(struct tree *tree, struct calls *calls, const struct origin *origin);

/* Adds each node's value to those of all its ancestors. */
void tree_sum(struct tree *tree);
void tree_free(struct tree *tree);

#endif
