/* Leads each field to its column. */
#include "config.h"

#include "output/arrow/event_types.h"

#include <math.h>

#include "read/event_text.h"

/* As litl_profile calls it. */
static const char *module_name(enum tracer_id tracer)
{
    return tracer ? tracer_name(tracer) : "program";
}

void event_types_list(struct event_types *types, struct table_reading *reading, unsigned first_kind,
                      unsigned last_kind)
{
    reading_list_names(reading, types->name_column, first_kind, last_kind);
    for (enum tracer_id tracer = TRACER_NONE; tracer < TRACER_ID_COUNT; tracer++)
        dictionary_index(rows_dictionary(&reading->rows, types->module_column),
                         module_name(tracer));
}

void event_types_free(struct event_types *types)
{
    table_free(&types->by_key, free);
}

static struct field_cell cell_of(const struct table_reading *reading, const litl_field_t *field)
{
    uint32_t column = column_list_find(&reading->columns, &reading->trace->fields, field);
    enum column_type type = reading->columns.specs.items[column].type;
    bool is_int = field->type == LITL_FIELD_INT, is_real = field->type == LITL_FIELD_DOUBLE;

    if (!column || (is_real && type != COLUMN_DOUBLE) || (is_int && type == COLUMN_UINT64))
        return (struct field_cell){0, FIELD_UNLISTED};
    if (type == COLUMN_DOUBLE && !is_real)
        return (struct field_cell){column, is_int ? FIELD_INT_TO_DOUBLE : FIELD_UINT_TO_DOUBLE};
    return (struct field_cell){column, type == COLUMN_TEXT               ? FIELD_TEXT
                                       : type == COLUMN_INT64 && !is_int ? FIELD_SIGNED
                                                                         : FIELD_AS_IT_IS};
}

/* The events of one code vary in how many values they have. */
static uint32_t count_fields(const struct table_reading *reading, const litl_event_t *event)
{
    const struct code_name *entry = event->flags & EVENT_WAS_CODED
                                        ? table_get(&reading->filter.codes->names, event->code)
                                        : NULL;

    return entry ? entry->field_count : event->field_count;
}

static void describe(struct event_type *type, const struct event_types *types,
                     struct table_reading *reading, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    uint32_t count = count_fields(reading, event);

    type->key = event->fields;
    type->tracer =
        definition && definition->tracer < TRACER_ID_COUNT ? definition->tracer : TRACER_NONE;
    type->name = dictionary_index(rows_dictionary(&reading->rows, types->name_column), event->name);
    type->module = role_of(event->name) ? NO_NAME : (int32_t)type->tracer;
    type->span =
        span_fields_of(event->fields, count, type->tracer, definition ? definition->operation : 0);
    for (uint32_t i = 0; i < LITL_MAX_FIELDS; i++) {
        type->cells[i] = i < count ? cell_of(reading, &event->fields[i])
                                   : (struct field_cell){0, FIELD_UNLISTED};
        type->has_text |= type->cells[i].change == FIELD_TEXT;
    }
}

const struct event_type *event_types_find(struct event_types *types, struct table_reading *reading,
                                          const litl_event_t *event)
{
    struct event_type *type = table_get(&types->by_key, (uintptr_t)event->fields);

    if (!type && (type = table_add(&types->by_key, (uintptr_t)event->fields, sizeof *type)))
        describe(type, types, reading, event);
    reading_check(reading, type);
    return *event_types_slot(types, event->fields) = type;
}

static void note_misfit(struct event_types *types, struct table_reading *reading, uint32_t column,
                        const char *type, const char *effect)
{
    if (types->misfit_column != column)
        report_note(&reading->report, "the column %s is %s, as some events have it, so %s",
                    reading->rows.columns[column].name, type, effect);
    types->misfit_column = column;
}

void event_types_put_changed(struct event_types *types, struct table_reading *reading,
                             struct field_cell cell, litl_value_t value)
{
    struct rows *rows = &reading->rows;

    if (cell.change == FIELD_TEXT) {
        rows_put_bytes(rows, cell.column, value.s, strlen(value.s));
    } else if (cell.change == FIELD_INT_TO_DOUBLE || cell.change == FIELD_UINT_TO_DOUBLE) {
        double real = cell.change == FIELD_INT_TO_DOUBLE ? (double)value.i : (double)value.u;

        rows_put_double(rows, cell.column, real);
        if (fabs(real) >= 0x1p53)
            note_misfit(types, reading, cell.column, "a double", "integers from 2^53 are rounded");
    } else if (cell.change == FIELD_SIGNED && value.i >= 0) {
        rows_put(rows, cell.column, value.i);
    } else if (cell.change == FIELD_SIGNED) {
        note_misfit(types, reading, cell.column, "signed", "values from 2^63 are null");
    }
}
