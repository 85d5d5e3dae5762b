/* Prunes flame graphs. */
#include "config.h"

#include "analysis/sites/flames.h"

#include "analysis/common/units.h"
#include "read/time_heap.h"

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

/* A parent is as large as its child and has a lower number, so it is kept whenever that is. In this
 * order the node that is least worth keeping comes first. */
static struct time_item rank_node(uint32_t node, uint64_t bytes)
{
    return (struct time_item){(int64_t)(bytes + (uint64_t)INT64_MIN), .order = UINT32_MAX - node};
}

/* Lists the `most` largest nodes, the largest first. Few get past the smallest so far, since
 * callers come before what they call. */
static bool list_largest(struct flames *flames, size_t most)
{
    const struct tree *tree = &flames->tree;
    struct time_item *heap = array_alloc(most, sizeof *heap);
    size_t count = 0;

    if (!heap || !vec_reserve(&flames->kept, most)) {
        free(heap);
        return false;
    }
    uint32_t node = 0;
    for (; count < most && node < tree->nodes.count; node++)
        if (tree->nodes.items[node].value)
            heap[count++] = rank_node(node, tree->nodes.items[node].value);
    time_heap_make(heap, count);
    for (; count && node < tree->nodes.count; node++) {
        struct time_item item = rank_node(node, tree->nodes.items[node].value);

        if (item.time > heap->time) {
            *heap = item;
            time_heap_sift(heap, count, 0);
        }
    }
    for (flames->kept.count = count; count; time_heap_sift(heap, count, 0)) {
        node = UINT32_MAX - (uint32_t)heap->order;
        flames->kept.items[--count] = (struct flame_share){node, tree->nodes.items[node].value};
        *heap = heap[count];
    }
    free(heap);
    return true;
}

static bool list_all(struct flames *flames)
{
    for (uint32_t i = 0; i < flames->tree.nodes.count; i++)
        if (flames->tree.nodes.items[i].value &&
            !vec_push(&flames->kept, (struct flame_share){i, flames->tree.nodes.items[i].value}))
            return false;
    return true;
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
    size_t stacks = 0;

    if (!check(flames, vec_reserve(&flames->own, flames->tree.nodes.count)))
        return 0;
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        stacks += (flames->own.items[i] = flames->tree.nodes.items[i].value) > 0;
    if (!tree_sum(&flames->tree))
        return 0;
    struct tree_node *nodes = flames->tree.nodes.items;
    struct flame flame = {kind, elapsed, nodes->value, flames->shares.count, 0, nodes->value};
    bool is_whole = stacks <= max_nodes && flames->tree.nodes.count <= WHOLE_TREE_NODES;
    flames->kept.count = 0;
    check(flames, is_whole ? list_all(flames) : list_largest(flames, max_nodes));
    VEC_FOR_EACH (share, &flames->kept) {
        flame.left_out -= flames->own.items[share.node];
        if (share.node) {
            nodes[nodes[share.node].parent].value -= share.bytes;
            widen_name(flames, nodes[share.node].location,
                       MAX(share_of(share.bytes, flame.bytes), 1));
        }
    }
    VEC_FOR_EACH (share, &flames->kept)
        if (nodes[share.node].value)
            check(flames, vec_push(&flames->shares,
                                   (struct flame_share){share.node, nodes[share.node].value}));
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        nodes[i].value = 0;
    flame.end = flames->shares.count;
    check(flames, vec_push(&flames->list, flame));
    return is_whole ? stacks : flames->kept.count;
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
    free(flames->own.items);
    free(flames->kept.items);
    free(flames->list.items);
    free(flames->names.items);
}
