/* What the events of one definition put in a row, found once for each. */
#ifndef OUTPUT_ARROW_EVENT_TYPES_H
#define OUTPUT_ARROW_EVENT_TYPES_H

#include "format/span_fields.h"
#include "output/arrow/reading.h"

enum field_change {
    FIELD_AS_IT_IS,
    FIELD_TEXT,
    FIELD_SIGNED,
    FIELD_INT_TO_DOUBLE,
    FIELD_UINT_TO_DOUBLE,
    FIELD_UNLISTED
};

struct event_type {
    const void *key;
    int32_t name, module; /* in their columns' dictionaries; the recorder's own have no module */
    enum tracer_id tracer;
    struct span_fields span;
    bool has_text;
    struct field_cell {
        uint32_t column;
        enum field_change change;
    } cells[LITL_MAX_FIELDS];
};

#define RECENT_TYPES 4096

/* Set the columns of a zeroed one. */
struct event_types {
    size_t name_column, module_column;
    struct table by_key;
    const struct event_type *recent[RECENT_TYPES];
    uint32_t misfit_column; /* the latest that has had a note */
};

/* Fills the two dictionaries, for events whose kinds lie in this range. */
void event_types_list(struct event_types *types, struct table_reading *reading, unsigned first_kind,
                      unsigned last_kind);
void event_types_free(struct event_types *types);

const struct event_type *event_types_find(struct event_types *types, struct table_reading *reading,
                                          const litl_event_t *event);

ALWAYS_INLINE const struct event_type **event_types_slot(struct event_types *types, const void *key)
{
    return &types
                ->recent[(uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15u >> 32 & (RECENT_TYPES - 1)];
}

/* For an event that has a definition, or an entry in the table of names. Null when out of memory.
 */
ALWAYS_INLINE const struct event_type *
event_type_of(struct event_types *types, struct table_reading *reading, const litl_event_t *event)
{
    const struct event_type *type = *event_types_slot(types, event->fields);

    return likely(type && type->key == event->fields) ? type
                                                      : event_types_find(types, reading, event);
}

void event_types_put_changed(struct event_types *types, struct table_reading *reading,
                             struct field_cell cell, litl_value_t value);

ALWAYS_INLINE void event_types_put(struct event_types *types, struct table_reading *reading,
                                   const struct event_type *type, const litl_value_t *values,
                                   uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (likely(type->cells[i].change == FIELD_AS_IT_IS))
            rows_put(&reading->rows, type->cells[i].column, values[i].i);
        else
            event_types_put_changed(types, reading, type->cells[i], values[i]);
}

#endif
