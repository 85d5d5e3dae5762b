/* Gives decoded rows their meaning. A layout is an event with all that a shape's rows share. */
#ifndef READ_EVENT_LAYOUT_H
#define READ_EVENT_LAYOUT_H

#include "format/record.h"
#include "format/unpack.h"
#include "read/trace_set.h"

/* Holds the values of a stream's current event, where its row cannot. */
struct layout_scratch {
    litl_value_t values[RECORD_MAX_WORDS];
};

enum layout_style {
    LAYOUT_VALUES,
    LAYOUT_BYTES,
    LAYOUT_TAIL,
    LAYOUT_NAMED,
    LAYOUT_CALL, /* numbers and then a stack, as a traced call's begin has */
    LAYOUT_HEAP,
    LAYOUT_ALLOC, /* this and the next are the shapes of nearly all of malloc's events */
    LAYOUT_FREE,
    LAYOUT_OPAQUE
};

struct event_layout {
    litl_event_t event;
    enum layout_style style;
    unsigned text_ids; /* as in its definition */
    struct layout_scratch *scratch;
};

/* The fields of events that have none of their own: p1, p2 and so on. */
extern const litl_field_t layout_numbered_fields[LITL_MAX_FIELDS];

void layout_prepare(struct event_layout *layout, const struct shape *shape,
                    const struct thread *thread, struct layout_scratch *scratch);

/* Whether its events differ only in their times and in `values` or `data`, which is their row. */
static inline bool layout_is_row(const struct event_layout *layout)
{
    return layout->style == LAYOUT_VALUES || (layout->style == LAYOUT_BYTES && !HOST_IS_BIG_ENDIAN);
}

void layout_fill_rest(struct event_layout *layout, struct shape *shape, const uint64_t *row);

ALWAYS_INLINE void layout_fill_alloc(litl_event_t *event, const uint64_t *row)
{
    event->address = row[HEAP_ADDRESS];
    event->size = row[HEAP_SIZE];
    event->usable_size = heap_usual_size(row[HEAP_SIZE]);
    event->stack = (uint32_t)row[HEAP_STACK];
}

ALWAYS_INLINE void layout_fill_call(litl_event_t *event, const uint64_t *row)
{
    event->values = (const litl_value_t *)row;
    event->stack = (uint32_t)row[event->field_count];
}

/* Takes the shape's next row. */
ALWAYS_INLINE const litl_event_t *layout_fill(struct event_layout *layout, struct shape *shape,
                                              int64_t time)
{
    const uint64_t *row = shape->rows;

    shape->rows += shape->stride;
    layout->event.time = time;
    if (layout->style == LAYOUT_VALUES)
        layout->event.values = (const litl_value_t *)row;
    else if (likely(layout->style == LAYOUT_BYTES && !HOST_IS_BIG_ENDIAN))
        layout->event.data = row;
    else if (layout->style == LAYOUT_FREE)
        layout->event.address = row[HEAP_ADDRESS];
    else if (layout->style == LAYOUT_ALLOC)
        layout_fill_alloc(&layout->event, row);
    else if (layout->style == LAYOUT_CALL)
        layout_fill_call(&layout->event, row);
    else
        layout_fill_rest(layout, shape, row);
    return &layout->event;
}

#endif
