/* Prunes flame graphs. */
#include "config.h"

#include "analysis/sites/flames.h"

#include "analysis/common/units.h"

#define WHOLE_TREE_NODES 60000

static bool check(struct flames *flames, bool has_memory)
{
    flames->tree.has_failed |= !has_memory;
    return has_memory;
}

void flames_count(struct flames *flames, struct calls *calls, size_t stack,
                  const struct origin *origin, uint64_t bytes)
{
    if (!bytes)
        return;
    flames->tree.by_function = true;
    while (flames->leaves.count <= stack)
        if (!check(flames, vec_push(&flames->leaves, 0)))
            return;
    if (!flames->leaves.items[stack])
        flames->leaves.items[stack] = tree_add(&flames->tree, calls, origin);
    tree_count(&flames->tree, flames->leaves.items[stack], bytes, 0);
}

/* A parent is as large as its child and has a lower number, so it is kept whenever that is. */
static int compare_sizes(const void *a, const void *b)
{
    const struct flame_share *first = a, *second = b;
    int order = larger_first(first->bytes, second->bytes);

    return order ? order : larger_first(second->node, first->node);
}

static void widen_name(struct flames *flames, const struct location *location, uint64_t width)
{
    while (flames->names.count <= location->id)
        if (!check(flames, vec_push(&flames->names, (struct flame_name){0})))
            return;
    if (width > flames->names.items[location->id].width)
        flames->names.items[location->id] = (struct flame_name){location, width};
}

size_t flames_keep(struct flames *flames, const char *kind, uint64_t elapsed, size_t max_nodes)
{
    VEC(struct flame_share) kept = {0};
    uint64_t *own = array_alloc(flames->tree.nodes.count, sizeof *own);
    size_t stacks = 0;

    for (size_t i = 0; own && i < flames->tree.nodes.count; i++)
        stacks += (own[i] = flames->tree.nodes.items[i].value) > 0;
    if (!check(flames, own) || !tree_sum(&flames->tree)) {
        free(own);
        return 0;
    }
    struct tree_node *nodes = flames->tree.nodes.items;
    struct flame flame = {kind, elapsed, nodes->value, flames->shares.count, 0, nodes->value};
    bool is_whole = stacks <= max_nodes && flames->tree.nodes.count <= WHOLE_TREE_NODES;
    for (uint32_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value)
            check(flames, vec_push(&kept, (struct flame_share){i, nodes[i].value}));
    if (!is_whole) {
        vec_sort(&kept, compare_sizes);
        kept.count = MIN(kept.count, max_nodes);
    }
    VEC_FOR_EACH (share, &kept)
        flame.left_out -= own[share.node];
    for (size_t i = 0; i < kept.count; i++)
        if (kept.items[i].node) {
            const struct tree_node *node = &nodes[kept.items[i].node];

            nodes[node->parent].value -= kept.items[i].bytes;
            widen_name(flames, node->location, MAX(share_of(kept.items[i].bytes, flame.bytes), 1));
        }
    for (size_t i = 0; i < kept.count; i++)
        if (nodes[kept.items[i].node].value)
            check(flames,
                  vec_push(&flames->shares, (struct flame_share){kept.items[i].node,
                                                                 nodes[kept.items[i].node].value}));
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        nodes[i].value = 0;
    flame.end = flames->shares.count;
    check(flames, vec_push(&flames->list, flame));
    free(kept.items);
    free(own);
    return is_whole ? stacks : kept.count;
}

static int compare_widths(const void *a, const void *b)
{
    return larger_first(((const struct flame_name *)a)->width,
                        ((const struct flame_name *)b)->width);
}

bool flames_finish(struct flames *flames)
{
    if (!tree_sum(&flames->tree))
        return false;
    struct tree_node *nodes = flames->tree.nodes.items;
    uint64_t count = 0;

    nodes->value = 1;
    for (size_t i = 0; i < flames->shares.count; i++)
        for (uint32_t at = flames->shares.items[i].node; !nodes[at].value; at = nodes[at].parent)
            nodes[at].value = 1;
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value)
            nodes[i].value = ++count;
    vec_sort(&flames->names, compare_widths);
    return true;
}

void flames_free(struct flames *flames)
{
    tree_free(&flames->tree);
    free(flames->leaves.items);
    free(flames->shares.items);
    free(flames->list.items);
    free(flames->names.items);
}
