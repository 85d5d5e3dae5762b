/* Gives decoded rows their meaning. A form is an event with all that a shape's rows share. */
#ifndef READ_FORM_H
#define READ_FORM_H

#include "format/record.h"
#include "format/unpack.h"
#include "read/input.h"

/* Holds the values of a stream's current event, where its row cannot. */
struct form_scratch {
    litl_value_t values[RECORD_MAX_WORDS];
};

enum form_style {
    FORM_VALUES,
    FORM_BYTES,
    FORM_TAIL,
    FORM_NAMED,
    FORM_HEAP,
    FORM_ALLOC, /* this and the next are the shapes of nearly all of malloc's events */
    FORM_FREE,
    FORM_OPAQUE
};

struct form {
    litl_event_t event;
    enum form_style style;
    struct form_scratch *scratch;
};

/* The fields of events that have none of their own: p1, p2 and so on. */
extern const litl_field_t form_numbered_fields[LITL_MAX_FIELDS];

void form_prepare(struct form *form, const struct shape *shape, const struct thread *thread,
                  struct form_scratch *scratch);

void form_fill_rest(struct form *form, struct shape *shape, const uint64_t *row);

ALWAYS_INLINE void form_fill_alloc(litl_event_t *event, const uint64_t *row)
{
    event->address = row[HEAP_ADDRESS];
    event->size = row[HEAP_SIZE];
    event->usable_size = heap_usual_size(row[HEAP_SIZE]);
    event->stack = (uint32_t)row[HEAP_STACK];
}

/* Takes the shape's next row. */
ALWAYS_INLINE const litl_event_t *form_fill(struct form *form, struct shape *shape, int64_t time)
{
    const uint64_t *row = shape->rows;

    shape->rows += shape->stride;
    form->event.time = time;
    if (form->style == FORM_VALUES)
        form->event.values = (const litl_value_t *)row;
    else if (likely(form->style == FORM_BYTES && !HOST_IS_BIG_ENDIAN))
        form->event.data = row;
    else if (form->style == FORM_FREE)
        form->event.address = row[HEAP_ADDRESS];
    else if (form->style == FORM_ALLOC)
        form_fill_alloc(&form->event, row);
    else
        form_fill_rest(form, shape, row);
    return &form->event;
}

#endif
