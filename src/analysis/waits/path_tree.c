/* Adds hops, and merges short ones when there are too many. */
#include "config.h"

#include "analysis/waits/path_tree.h"

/* Beside those that only the replay's memory of past steps keeps. */
#define HOPS_KEPT (1 << 19)

bool path_tree_is_full(const struct path_tree *tree)
{
    return tree->hops.count >= MAX(tree->kept + tree->kept / 2, HOPS_KEPT);
}

void path_tree_begin_merging(struct path_tree *tree)
{
    uint64_t total = 0; /* not a double, whose sum would depend on the order */

    VEC_FOR_EACH (block, &tree->hops.blocks)
        for (struct hop *hop = block; hop < (struct hop *)block + POOL_BLOCK_ITEMS; hop++)
            total += hop->users ? MIN(hop->stretch.ns, UINT64_MAX - total) : 0;
    tree->short_ns = total / (HOPS_KEPT >> 3);
    tree->mergings++;
}

/* Only a hop with one user can go: it is on all the paths that its successor is on, and no other.
 */
void path_tree_merge(struct path_tree *tree, struct hop *hop)
{
    for (; hop && hop->merged != tree->mergings; hop = hop->before) {
        hop->merged = tree->mergings;
        for (struct hop *before; (before = hop->before) && before->users == 1 &&
                                 hop->stretch.ns + before->stretch.ns <= tree->short_ns;) {
            tree->is_sampled |= hop->stretch.ns && before->stretch.ns;
            stretch_merge(&hop->stretch, &before->stretch, &tree->random);
            hop->before = before->before;
            before->users = 0;
            pool_put(&tree->hops, before);
        }
    }
    tree->kept = tree->hops.count;
}

struct hop *hop_add(struct path_tree *tree, struct hop *before, struct stretch stretch,
                    int64_t until)
{
    struct hop *hop = pool_get(&tree->hops, sizeof *hop);

    if (hop)
        *hop = (struct hop){before, 1, 0, ++tree->serial, until, stretch};
    return hop;
}
