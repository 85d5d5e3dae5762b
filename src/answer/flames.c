/* Prunes and writes flame graphs. */
#include "config.h"

#include "answer/flames.h"

#define TEXT_MAX 240
#define NAMES_BUDGET ((size_t)5 << 19)
#define SMALLEST_PART 50000 /* one in this many is the least that is kept */

size_t page_put_text(struct sheet *sheet, const char *key, const char *text)
{
    size_t size = strnlen(text, TEXT_MAX), cost = 8;
    char cut[TEXT_MAX + 4];

    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    memcpy(cut, text, size);
    memcpy(cut + size, text[size] ? "..." : "\0\0\0", 4);
    sheet_string(sheet, key, cut);
    for (size_t i = 0; i < size; i++)
        cost += text[i] < ' ' || text[i] > '~' || strchr("<\"\\", text[i]) ? 6 : 1;
    return cost;
}

void flames_count(struct flames *flames, struct calls *calls, size_t account,
                  const struct origin *origin, uint64_t bytes)
{
    if (!bytes)
        return;
    flames->tree.by_function = true;
    while (flames->leaves.count <= account)
        must_push(&flames->leaves, 0);
    if (!flames->leaves.items[account])
        flames->leaves.items[account] = tree_add(&flames->tree, calls, origin);
    flames->tree.nodes.items[flames->leaves.items[account]].value += bytes;
}

/* A parent is as large as its child and has a lower number, so it is kept whenever that is. */
static int compare_sizes(const void *a, const void *b)
{
    const struct flame_share *first = a, *second = b;
    int order = larger_first(first->bytes, second->bytes);

    return order ? order : larger_first(second->node, first->node);
}

void flames_keep(struct flames *flames, const char *kind, uint64_t elapsed, size_t max_nodes)
{
    VEC(struct flame_share) kept = {0};

    tree_sum(&flames->tree);
    struct tree_node *nodes = flames->tree.nodes.items;
    struct flame flame = {kind, elapsed, nodes->value, flames->shares.count, 0};
    for (uint32_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value > flame.bytes / SMALLEST_PART)
            must_push(&kept, (struct flame_share){i, nodes[i].value});
    vec_sort(&kept, compare_sizes);
    kept.count = MIN(kept.count, max_nodes);
    for (size_t i = 0; i < kept.count; i++)
        if (kept.items[i].node)
            nodes[nodes[kept.items[i].node].parent].value -= kept.items[i].bytes;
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

/* Gives each location's number among the names, to be freed. The last graphs get theirs first. */
static uint32_t *put_names(const struct flames *flames, struct sheet *sheet)
{
    const struct tree_node *nodes = flames->tree.nodes.items;
    uint32_t *numbers = must_alloc(sheet->calls->locations.count, sizeof *numbers), count = 1;
    bool *is_named = must_alloc(flames->tree.nodes.count, sizeof *is_named);
    size_t cost = 0;

    sheet_begin(sheet, "names", '[');
    sheet_string(sheet, NULL, "(name left out)");
    for (size_t i = flames->shares.count; i-- > 0 && cost < NAMES_BUDGET;)
        for (uint32_t at = flames->shares.items[i].node; at && !is_named[at] && cost < NAMES_BUDGET;
             at = nodes[at].parent) {
            const struct location *location = nodes[at].location;

            is_named[at] = true;
            if (numbers[location->id])
                continue;
            numbers[location->id] = count++;
            cost += page_put_text(sheet, NULL,
                                  *location->function ? location->function
                                                      : sheet_location_text(sheet, location));
        }
    sheet_end(sheet, ']');
    free(is_named);
    return numbers;
}

void flames_close(struct flames *flames, struct sheet *sheet)
{
    tree_sum(&flames->tree);
    number_nodes(flames);
    const struct tree_node *nodes = flames->tree.nodes.items;
    uint32_t *names = put_names(flames, sheet);

    sheet_begin(sheet, "nodes", '[');
    for (size_t i = 0; i < flames->tree.nodes.count; i++)
        if (nodes[i].value) {
            sheet_number(sheet, NULL, UNIT_COUNT, nodes[nodes[i].parent].value - 1);
            sheet_number(sheet, NULL, UNIT_COUNT, i ? names[nodes[i].location->id] : 0);
        }
    sheet_end(sheet, ']');
    sheet_begin(sheet, "flames", '[');
    for (size_t i = 0; i < flames->list.count; i++) {
        const struct flame *flame = &flames->list.items[i];

        sheet_begin(sheet, NULL, '{');
        sheet_string(sheet, "kind", flame->kind);
        sheet_number(sheet, "time_ns", UNIT_TIME, flame->elapsed);
        sheet_number(sheet, "bytes", UNIT_BYTES, flame->bytes);
        sheet_begin(sheet, "self", '[');
        for (size_t n = flame->first; n < flame->end; n++) {
            sheet_number(sheet, NULL, UNIT_COUNT, nodes[flames->shares.items[n].node].value - 1);
            sheet_number(sheet, NULL, UNIT_BYTES, flames->shares.items[n].bytes);
        }
        sheet_end(sheet, ']');
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
    free(names);
    tree_free(&flames->tree);
    free(flames->leaves.items);
    free(flames->shares.items);
    free(flames->list.items);
}
