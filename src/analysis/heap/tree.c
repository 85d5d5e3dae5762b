/* Builds trees of calls. */
#include "config.h"

#include "analysis/heap/tree.h"

uint32_t tree_child(struct tree *tree, uint32_t parent, struct location *location)
{
    uint64_t key = (uint64_t)parent << 32 | location->id;
    uintptr_t node = (uintptr_t)table_get(&tree->children, key);

    if (!tree->nodes.count)
        must_push(&tree->nodes, (struct tree_node){0});
    if (!node) {
        node = tree->nodes.count;
        must_push(&tree->nodes, (struct tree_node){.location = location, .parent = parent});
        must(node < UINT32_MAX && table_put(&tree->children, key, (void *)node));
    }
    return (uint32_t)node;
}

uint32_t tree_add(struct tree *tree, struct calls *calls, const struct origin *origin)
{
    uint32_t node = 0;

    calls_unfold(calls, origin);
    for (size_t i = 0, count = calls->stack.count; i < count; i++) {
        struct location *location = calls->stack.items[tree->is_bottom_up ? i : count - 1 - i];

        node = tree_child(tree, node, tree->by_function ? location->whole_function : location);
    }
    return node;
}

void tree_sum(struct tree *tree)
{
    if (!tree->nodes.count)
        must_push(&tree->nodes, (struct tree_node){0});
    for (size_t i = tree->nodes.count; i-- > 1;) {
        struct tree_node *node = &tree->nodes.items[i], *parent = &tree->nodes.items[node->parent];

        parent->value += node->value;
        parent->count += node->count;
    }
}

void tree_free(struct tree *tree)
{
    free(tree->nodes.items);
    table_free(&tree->children, NULL);
}
