/* Sums stacks into a tree, and writes it as massif does. */
#include "config.h"

#include "output/export/massif_tree.h"

#include <inttypes.h>

#include "base/path.h"

#define DEPTH_MAX 96 /* ms_print recurses, and Perl complains at 100 */

void massif_tree_open(struct massif_tree *tree, struct export *export)
{
    *tree =
        (struct massif_tree){export, .calls.keeps_usual_wrappers = export->keeps_usual_wrappers};
    VEC_FOR_EACH (pattern, &export->skips)
        calls_check(&tree->calls, vec_push(&tree->calls.skips, pattern));
    out_check(&export->out, out_init(&tree->label, -1));
}

void massif_tree_close(struct massif_tree *tree)
{
    out_check(&tree->export->out, !tree->calls.has_failed && !tree->tree.has_failed);
    calls_free(&tree->calls);
    tree_free(&tree->tree);
    free(tree->leaves.items);
    out_free(&tree->label);
}

/* Massif too leaves out what calls main. */
static uint32_t add_stack(struct massif_tree *tree, const struct origin *origin)
{
    uint32_t node = 0;

    calls_unfold(&tree->calls, origin);
    for (size_t i = 0; i < MIN(tree->calls.stack.count, DEPTH_MAX); i++) {
        node = tree_child(&tree->tree, node, tree->calls.stack.items[i]);
        if (location_is_main(tree->calls.stack.items[i]))
            break;
    }
    return node;
}

void massif_tree_add(struct massif_tree *tree, size_t number, const struct origin *origin,
                     uint64_t bytes)
{
    if (!bytes)
        return;
    while (tree->leaves.count <= number)
        if (!calls_check(&tree->calls, vec_push(&tree->leaves, 0)))
            return;
    uint32_t *leaf = &tree->leaves.items[number];
    tree_count(&tree->tree, *leaf ? *leaf : (*leaf = add_stack(tree, origin)), bytes, 0);
}

/* ms_print takes # for the start of a comment, and C++ has one in the name of every lambda. */
void massif_put_text(struct export *export, struct out *out, const char *text, size_t size)
{
    static const char wide_number_sign[] = "\xef\xbc\x83";
    uint64_t before = export->omitted[OMITTED_LETTERS];
    uint8_t *valid = malloc(3 * size + 1);

    out_check(&export->out, valid);
    if (!valid)
        return;
    const uint8_t *end = export_put_utf8(export->omitted, valid, text, size);
    for (const uint8_t *at = valid; at < end; at++) {
        bool is_control = *at < ' ' || *at == 0x7f;

        if (*at == '#')
            out_text(out, wide_number_sign);
        else
            out_char(out, (char)(is_control ? '_' : *at));
        if (is_control || *at == '#')
            export->omitted[OMITTED_LETTERS] = before + 1;
    }
    free(valid);
}

/* Viewers take the last parenthesis for the place, and what comes before it for the function. */
static void put_label(struct massif_tree *tree, struct out *out, const struct location *location)
{
    struct out *label = &tree->label;

    label->at = label->start;
    out_format(label, "0x%" PRIX64 ": ", location->offset);
    out_text(label, *location->function ? location->function : "???");
    location_write_variable(label, location);
    if (*location->file || *location->module) {
        out_text(label, *location->file ? " (" : " (in ");
        out_text(label, *location->file ? location_brief_file(location) : location->module);
        if (*location->file)
            out_format(label, ":%" PRIu32, location->line);
        out_char(label, ')');
    }
    if (out_check(&tree->export->out, !label->error))
        massif_put_text(tree->export, out, label->start, (size_t)(label->at - label->start));
}

struct writing {
    struct massif_tree *tree;
    struct out *out;
    const struct tree_link *links;
    double smallest;
};

static void put_node(const struct writing *writing, uint32_t node, int depth)
{
    const struct tree_node *nodes = writing->tree->tree.nodes.items;
    const struct tree_link *links = writing->links;
    struct out *out = writing->out;
    size_t shown = 0, small = 0;
    uint64_t small_bytes = 0;

    for (uint32_t at = links[node].child; at && nodes[at].value; at = links[at].next) {
        bool is_small = (double)nodes[at].value < writing->smallest;

        ++*(is_small ? &small : &shown);
        small_bytes += is_small ? nodes[at].value : 0;
    }
    out_format(out, "%*sn%zu: %" PRIu64 " ", depth, "", shown + !!small, nodes[node].value);
    if (node)
        put_label(writing->tree, out, nodes[node].location);
    else
        out_text(out, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.");
    out_char(out, '\n');
    for (uint32_t at = links[node].child; shown--; at = links[at].next)
        put_node(writing, at, depth + 1);
    if (small)
        out_format(out, "%*sn0: %" PRIu64 " in %zu %s below massif's threshold (%.2f%%)\n",
                   depth + 1, "", small_bytes, small, small == 1 ? "place," : "places, all",
                   writing->tree->export->threshold);
}

uint64_t massif_tree_write(struct massif_tree *tree, struct out *out, uint64_t extra)
{
    struct tree_link *links = tree_sum(&tree->tree) ? tree_links(&tree->tree) : NULL;

    out_check(&tree->export->out, links);
    if (!links)
        return 0;
    uint64_t bytes = tree->tree.nodes.items->value;
    double smallest = ((double)bytes + (double)extra) * tree->export->threshold / 100;

    put_node(&(struct writing){tree, out, links, smallest}, 0, 0);
    for (size_t i = 0; i < tree->tree.nodes.count; i++)
        tree->tree.nodes.items[i].value = 0;
    free(links);
    return bytes;
}
