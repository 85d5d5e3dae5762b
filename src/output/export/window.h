/* What a timeline that starts at --from takes over from before: the spans that are open then, and
 * each counter's latest value. */
#ifndef OUTPUT_EXPORT_WINDOW_H
#define OUTPUT_EXPORT_WINDOW_H

#include "output/export/items.h"

/* An event with its own copy of its values. */
struct kept_event {
    litl_event_t event;
    VEC(uint8_t) bytes;
    uint64_t order;
    bool is_current;
};

/* Set the first two members of a zeroed one. When memory runs out, the items' output fails. */
struct window {
    struct items *items;
    bool has_thread_counters; /* else the threads of a process share each */

    struct table threads, counters;
    VEC(struct kept_event *) kept;
    uint64_t taken;
};

/* Takes the events before the window that pass the filters, in the order of time. */
void window_take(struct window *window, const litl_event_t *event);

/* Leaves in `kept` the events to start with, in order, moved to that time. A process that has ended
 * by then has none. */
void window_start(struct window *window, int64_t time);

/* Makes it empty. */
void window_clear(struct window *window);

#endif
