/* Writes flame graphs into the data of a page. */
#include "config.h"

#include "utils/report/page_data.h"

/* Gives each location's number among the names, to be freed. If they do not all fit, those of the
 * narrowest frames are left out. */
static uint32_t *put_names(struct flames *flames, struct view *view, const struct calls *calls,
                           size_t budget)
{
    uint32_t *numbers = must_alloc(calls->locations.count, sizeof *numbers);
    size_t cost = 0;

    view_begin(view, "names", '[');
    view_string(view, NULL, NAME_LEFT_OUT);
    for (uint32_t i = 0; i < flames->names.count && flames->names.items[i].width && cost < budget;
         i++) {
        const struct location *location = flames->names.items[i].location;

        numbers[location->id] = i + 1;
        cost += page_put_text(
            view, NULL, *location->function ? location->title : view_location_text(view, location));
    }
    view_end(view, ']');
    return numbers;
}

void page_put_flames(struct view *view, struct flames *flames, const struct calls *calls,
                     size_t name_bytes)
{
    must(flames_finish(flames));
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
        view_number(view, "total", UNIT_COUNT, flame->bytes);
        view_number(view, "left_out", UNIT_COUNT, flame->left_out);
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
}
