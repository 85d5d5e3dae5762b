/* Builds trees of calls. */
#include "config.h"

#include "analysis/sites/tree.h"

static bool push_node(struct tree *tree, struct tree_node node)
{
    tree->has_failed |= tree->nodes.count >= UINT32_MAX || !vec_push(&tree->nodes, node);
    return !tree->has_failed;
}

static bool has_root(struct tree *tree)
{
    return tree->nodes.count ? !tree->has_failed : push_node(tree, (struct tree_node){0});
}

uint32_t tree_child(struct tree *tree, uint32_t parent, struct location *location)
{
    uint64_t key = (uint64_t)parent << 32 | location->id;
    uintptr_t node = (uintptr_t)table_get(&tree->children, key);

    if (!node && has_root(tree) &&
        push_node(tree, (struct tree_node){.location = location, .parent = parent}))
        tree->has_failed = !table_put(&tree->children, key, (void *)(node = tree->nodes.count - 1));
    return (uint32_t)node;
}

void tree_count(struct tree *tree, uint32_t node, uint64_t value, uint64_t count)
{
    if (has_root(tree)) {
        tree->nodes.items[node].value += value;
        tree->nodes.items[node].count += count;
    }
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

bool tree_sum(struct tree *tree)
{
    struct tree_node *nodes = tree->nodes.items;

    for (size_t i = tree->nodes.count; i-- > 1;) {
        nodes[nodes[i].parent].value += nodes[i].value;
        nodes[nodes[i].parent].count += nodes[i].count;
    }
    return has_root(tree);
}

static int compare_nodes(const void *a, const void *b)
{
    const struct tree_node *first = *(const struct tree_node *const *)a,
                           *second = *(const struct tree_node *const *)b;

    return first->value != second->value ? larger_first(first->value, second->value)
                                         : COMPARE(first, second);
}

struct tree_link *tree_links(const struct tree *tree)
{
    const struct tree_node **sorted = array_alloc(tree->nodes.count, sizeof(void *));
    struct tree_link *links =
        sorted && !tree->has_failed ? array_alloc(tree->nodes.count, sizeof *links) : NULL;

    if (links) {
        for (size_t i = 1; i < tree->nodes.count; i++)
            sorted[i] = &tree->nodes.items[i];
        qsort(sorted + 1, tree->nodes.count - 1, sizeof(void *), compare_nodes);
        for (size_t i = tree->nodes.count; i-- > 1;) {
            uint32_t node = (uint32_t)(sorted[i] - tree->nodes.items);

            links[node].next = links[sorted[i]->parent].child;
            links[sorted[i]->parent].child = node;
        }
    }
    free(sorted);
    return links;
}

void tree_free(struct tree *tree)
{
    free(tree->nodes.items);
    table_free(&tree->children, NULL);
}
