/* Prunes and writes flame graphs. */
#include "config.h"

#include "utils/litl_heap/flames.h"

#define TEXT_MAX 240

#define SMALLEST_PART 50000 /* one in this many is the least that is kept */

size_t page_put_text(struct view *view, const char *key, const char *text)
{
    size_t size = strnlen(text, TEXT_MAX), cost = 8;
    char cut[TEXT_MAX + 4];

    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    memcpy(cut, text, size);
    memcpy(cut + size, text[size] ? "..." : "\0\0\0", 4);
    view_string(view, key, cut);
    for (size_t i = 0; i < size; i++)
        cost += text[i] < ' ' || text[i] > '~' || strchr("<\"\\", text[i]) ? 6 : 1;
    return cost;
}

void flames_count(struct flames *flames, struct calls *calls, size_t stack_total,
                  const struct origin *origin, uint64_t bytes)
{
    if (!bytes)
        return;
    flames->tree.by_function = true;
    while (flames->leaves.count <= stack_total)
        must_push(&flames->leaves, 0);
    if (!flames->leaves.items[stack_total])
        flames->leaves.items[stack_total] = tree_add(&flames->tree, calls, origin);
    tree_count(&flames->tree, flames->leaves.items[stack_total], bytes, 0);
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
        must_push(&flames->names, (struct flame_name){0});
    if (width > flames->names.items[location->id].width)
        flames->names.items[location->id] = (struct flame_name){location, width};
}

void flames_keep(struct flames *flames, const char *kind, uint64_t elapsed, size_t max_nodes)
{
    VEC(struct flame_share) kept = {0};

    must(tree_sum(&flames->tree));
    struct tree_node *nodes = flames->tree.nodes.items;
    struct flame flame = {kind, elapsed, nodes->value, flames->shares.count, 0};
    for (uint32_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value > flame.bytes / SMALLEST_PART)
            must_push(&kept, (struct flame_share){i, nodes[i].value});
    vec_sort(&kept, compare_sizes);
    kept.count = MIN(kept.count, max_nodes);
    for (size_t i = 0; i < kept.count; i++)
        if (kept.items[i].node) {
            const struct tree_node *node = &nodes[kept.items[i].node];

            nodes[node->parent].value -= kept.items[i].bytes;
            widen_name(flames, node->location, share_of(kept.items[i].bytes, flame.bytes));
        }
    for (size_t i = 0; i < kept.count; i++)
        if (nodes[kept.items[i].node].value)
            must_push(&flames->shares,
                      (struct flame_share){kept.items[i].node, nodes[kept.items[i].node].value});
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        nodes[i].value = 0;
    flame.end = flames->shares.count;
    must_push(&flames->list, flame);
    free(kept.items);
}

/* Leaves in each node's value its number on the page plus 1, or 0 if no graph has it. */
static void number_nodes(struct flames *flames)
{
    struct tree_node *nodes = flames->tree.nodes.items;
    uint64_t count = 0;

    nodes->value = 1;
    for (size_t i = 0; i < flames->shares.count; i++)
        for (uint32_t at = flames->shares.items[i].node; !nodes[at].value; at = nodes[at].parent)
            nodes[at].value = 1;
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value)
            nodes[i].value = ++count;
}

static int compare_widths(const void *a, const void *b)
{
    return larger_first(((const struct flame_name *)a)->width,
                        ((const struct flame_name *)b)->width);
}

/* Gives each location's number among the names, to be freed. If they do not all fit, those of the
 * narrowest frames are left out. */
static uint32_t *put_names(struct flames *flames, struct view *view, const struct calls *calls,
                           size_t budget)
{
    uint32_t *numbers = must_alloc(calls->locations.count, sizeof *numbers);
    size_t cost = 0;

    vec_sort(&flames->names, compare_widths);
    view_begin(view, "names", '[');
    view_string(view, NULL, "(name left out)");
    for (uint32_t i = 0; i < flames->names.count && flames->names.items[i].width && cost < budget;
         i++) {
        const struct location *location = flames->names.items[i].location;

        numbers[location->id] = i + 1;
        cost += page_put_text(view, NULL,
                              *location->function ? location->function
                                                  : view_location_text(view, location));
    }
    view_end(view, ']');
    return numbers;
}

void flames_close(struct flames *flames, struct view *view, const struct calls *calls,
                  size_t name_bytes)
{
    must(tree_sum(&flames->tree));
    number_nodes(flames);
    const struct tree_node *nodes = flames->tree.nodes.items;
    uint32_t *names = put_names(flames, view, calls, name_bytes);

    view_begin(view, "nodes", '[');
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value) {
            view_number(view, NULL, UNIT_COUNT, nodes[nodes[i].parent].value - 1);
            view_number(view, NULL, UNIT_COUNT, i ? names[nodes[i].location->id] : 0);
        }
    view_end(view, ']');
    view_begin(view, "flames", '[');
    for (size_t i = 0; i < flames->list.count; i++) {
        const struct flame *flame = &flames->list.items[i];

        view_begin(view, NULL, '{');
        view_string(view, "kind", flame->kind);
        view_number(view, "time_ns", UNIT_TIME, flame->elapsed);
        view_number(view, "bytes", UNIT_BYTES, flame->bytes);
        view_begin(view, "self", '[');
        for (size_t n = flame->first; n < flame->end; n++) {
            view_number(view, NULL, UNIT_COUNT, nodes[flames->shares.items[n].node].value - 1);
            view_number(view, NULL, UNIT_BYTES, flames->shares.items[n].bytes);
        }
        view_end(view, ']');
        view_end(view, '}');
    }
    view_end(view, ']');
    free(names);
    tree_free(&flames->tree);
    free(flames->leaves.items);
    free(flames->shares.items);
    free(flames->list.items);
    free(flames->names.items);
}
