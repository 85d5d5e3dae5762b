/* Writes sites and stacks: as one name each in text, and in parts in JSON. */
#include "config.h"

#include "utils/litl_heap/view_sites.h"

const char *view_location_text(struct view *view, const struct location *location)
{
    view->scratch.at = view->scratch.start;
    location_write(&view->scratch, location, true);
    out_char(&view->scratch, '\0');
    return view->scratch.error ? "" : view->scratch.start;
}

static void put_members(struct view *view, const struct location *location)
{
    if (*location->function)
        view_string(view, "function", location->function);
    if (*location->file) {
        view_string(view, "file", location->file);
        view_number(view, "line", UNIT_COUNT, location->line);
    }
    if (*location->module) {
        view_string(view, "module", location->module);
        view_number(view, "offset", UNIT_ADDRESS, location->offset);
    }
}

void view_site(struct view *view, const struct location *location)
{
    view_name(view, "site", view_location_text(view, location));
    put_members(view, location);
}

void view_stack(struct view *view, struct calls *calls, const struct origin *origin)
{
    calls_unfold(calls, origin);
    view_begin(view, "stack", '[');
    for (size_t i = 0; view->is_json && i < calls->stack.count; i++) {
        view_begin(view, NULL, '{');
        put_members(view, calls->stack.items[i]);
        view_end(view, '}');
    }
    view_end(view, ']');
    for (size_t i = 1; !view->is_json && i < calls->stack.count; i++) {
        const struct location *callee = calls->stack.items[i - 1];

        /* What calls main is the same in every program. */
        if (!strcmp(callee->function, "main"))
            break;
        if (i == view->depth) {
            view_remark(view, "... %zu more", calls->stack.count - i);
            break;
        }
        view_detail(view, view_location_text(view, calls->stack.items[i]));
    }
}
