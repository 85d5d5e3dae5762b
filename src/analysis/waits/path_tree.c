/* Adds hops, and merges short ones when there are too many. */
#include "config.h"

#include "analysis/waits/path_tree.h"

#define HOPS_KEPT (1 << 18)

#define FOR_EACH_HOP(hop, tree)                \
    VEC_FOR_EACH (block, &(tree)->hops.blocks) \
        for (struct hop *hop = block; hop < (struct hop *)block + POOL_BLOCK_ITEMS; hop++)

/* Only a hop with one user can go: it is on all the paths that its successor is on, and no other.
 */
static void merge_short_hops(struct path_tree *tree)
{
    double total = 0;

    FOR_EACH_HOP(hop, tree)
    total += hop->users ? (double)hop->stretch.ns : 0;
    uint64_t most = (uint64_t)MIN(total / (HOPS_KEPT >> 2), 1e18);
    FOR_EACH_HOP(hop, tree)
    for (struct hop *before; hop->users && (before = hop->before) && before->users == 1 &&
                             hop->stretch.ns + before->stretch.ns <= most;) {
        tree->is_sampled |= hop->stretch.ns && before->stretch.ns;
        stretch_merge(&hop->stretch, &before->stretch, &tree->random);
        hop->before = before->before;
        before->users = 0;
        pool_put(&tree->hops, before);
    }
    tree->limit = 2 * tree->hops.count;
}

struct hop *hop_add(struct path_tree *tree, struct hop *before, struct stretch stretch,
                    int64_t until)
{
    if (unlikely(tree->hops.count >= MAX(tree->limit, HOPS_KEPT)))
        merge_short_hops(tree);
    struct hop *hop = pool_get(&tree->hops, sizeof *hop);

    if (hop)
        *hop = (struct hop){before, 1, until, stretch};
    return hop;
}
