/* Writes the kept window, in the times that the rest of a result has. */
#include "config.h"

#include "utils/common/view_kept.h"

#include "read/set_end.h"

static void put_window(struct view *view, struct trace_set *input, const struct filter *filter,
                       const char *key, const char *whose)
{
    struct kept_window window = kept_window(input, filter);

    if (kept_window_is_whole(&window))
        return;
    int64_t origin = trace_set_origin(input);
    int64_t until = window.until == INT64_MAX ? set_end_time(input) : window.until;
    view_begin(view, key, '{');
    view_number(view, "from_ns", UNIT_TIME, (uint64_t)MAX(window.from, origin) - (uint64_t)origin);
    view_number(view, "until_ns", UNIT_TIME, (uint64_t)MAX(until, origin) - (uint64_t)origin);
    view_flag(view, "attached", window.is_attached);
    view_end(view, '}');
    kept_window_note(input, filter, whose, &view->notes);
}

void view_kept(struct view *view, struct trace_set *input, const struct filter *filter)
{
    put_window(view, input, filter, "kept", "the trace");
}

void view_kept_before(struct view *view, struct trace_set *input, const struct filter *filter)
{
    put_window(view, input, filter, "kept_before", "the first trace");
}
