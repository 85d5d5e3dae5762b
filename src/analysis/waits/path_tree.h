/* The critical path up to every thread's present moment, built forwards. A thread that waits takes
 * over the path of the one that it waited for, so paths share their beginnings, and a branch goes
 * once nobody is on it. */
#ifndef ANALYSIS_WAITS_PATH_TREE_H
#define ANALYSIS_WAITS_PATH_TREE_H

#include "analysis/waits/pool.h"
#include "analysis/waits/stretches.h"

/* A stretch of a path, after which it moves to another thread. Null is the empty path. */
struct hop {
    struct hop *before;
    uint32_t users;  /* 0 if it is spare */
    uint32_t merged; /* the latest merging that has met it */
    uint64_t serial; /* later ones of a thread have higher ones */
    int64_t until;
    struct stretch stretch;
};

/* A zeroed one is empty; free `hops`. */
struct path_tree {
    struct pool hops;
    size_t kept; /* by the latest merging */
    uint32_t mergings;
    uint64_t serial, random;
    uint64_t short_ns; /* in this merging, two hops become one if they are no longer than this */
    bool is_sampled;   /* some stretches stand for others too */
};

static inline struct hop *hop_hold(struct hop *hop)
{
    if (hop)
        hop->users++;
    return hop;
}

static inline void hop_release(struct path_tree *tree, struct hop *hop)
{
    for (struct hop *before; hop && !--hop->users; hop = before) {
        before = hop->before;
        pool_put(&tree->hops, hop);
    }
}

/* Takes over the caller's hold on `before`, and gives one on the result. Null when out of memory.
 */
struct hop *hop_add(struct path_tree *tree, struct hop *before, struct stretch stretch,
                    int64_t until);

/* To bound memory: when it is full, begin, and then merge the path of every thread in turn. */
bool path_tree_is_full(const struct path_tree *tree);
void path_tree_begin_merging(struct path_tree *tree);
void path_tree_merge(struct path_tree *tree, struct hop *path);

#endif
