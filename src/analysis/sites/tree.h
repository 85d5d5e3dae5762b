/* Stacks joined into a tree of calls. */
#ifndef ANALYSIS_SITES_TREE_H
#define ANALYSIS_SITES_TREE_H

#include "analysis/sites/calls.h"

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
    bool has_failed; /* memory has run out; there may not even be a root */
};

/* The child of this node at this location, made if need be; 0 when out of memory. */
uint32_t tree_child(struct tree *tree, uint32_t parent, struct location *location);

/* The node at which this stack ends. */
uint32_t tree_add(struct tree *tree, struct calls *calls, const struct origin *origin);

/* Adds to a node's own figures. */
void tree_count(struct tree *tree, uint32_t node, uint64_t value, uint64_t count);

/* Adds each node's figures to those of all its ancestors. False if the tree has failed. */
bool tree_sum(struct tree *tree);

/* For each node its largest child and its next smaller sibling, or 0. To be freed; null when out of
 * memory. */
struct tree_link {
    uint32_t child, next;
};
struct tree_link *tree_links(const struct tree *tree);

void tree_free(struct tree *tree);

#endif
