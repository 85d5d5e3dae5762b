/* The tables of events and of counters. Threads come one after another, which needs no merge. */
#include "config.h"

#include "format/meta.h"
#include "output/arrow/event_types.h"
#include "output/print/print.h"
#include "read/event_text.h"

enum {
    TIME = THREAD_COLUMNS,
    KIND,
    NAME,
    MODULE,
    STACK,
    ADDRESS,
    SIZE,
    OLD_ADDRESS,
    OLD_SIZE,
    USABLE_SIZE,
    WEIGHT,
    TYPE,
    POINTER_FREE,
    CODE,
    PARAMS,
    DATA,
    TEXT,
    CARRIED,
    EARLIER,
    UNCONFIRMED
};

static const struct column_spec event_columns[] = {
    THREAD_COLUMN_SPECS,
    [TIME] = {"time_ns", COLUMN_INT64, true},
    [KIND] = {"kind", COLUMN_NAME, true},
    [NAME] = {"name", COLUMN_NAME, false},
    [MODULE] = {"module", COLUMN_NAME, false},
    [STACK] = {"stack", COLUMN_INT64, false},
    [ADDRESS] = {"address", COLUMN_UINT64, false},
    [SIZE] = {"size", COLUMN_UINT64, false},
    [OLD_ADDRESS] = {"old_address", COLUMN_UINT64, false},
    [OLD_SIZE] = {"old_size", COLUMN_UINT64, false},
    [USABLE_SIZE] = {"usable_size", COLUMN_UINT64, false},
    [WEIGHT] = {"weight", COLUMN_DOUBLE, false},
    [TYPE] = {"type", COLUMN_NAME, false},
    [POINTER_FREE] = {"pointer_free", COLUMN_FLAG, true},
    [CODE] = {"code", COLUMN_INT64, false},
    [PARAMS] = {"params", COLUMN_WORDS, false},
    [DATA] = {"data", COLUMN_BYTES, false},
    [TEXT] = {"text", COLUMN_TEXT, false},
    [CARRIED] = {"carried", COLUMN_FLAG, true},
    [EARLIER] = {"earlier", COLUMN_FLAG, true},
    [UNCONFIRMED] = {"unconfirmed", COLUMN_FLAG, true}};

enum { COUNTER_NAME = TIME + 1, COUNTER_VALUE, COUNTER_INTEGER };

static const struct column_spec counter_columns[] = {
    THREAD_COLUMN_SPECS, [TIME] = {"time_ns", COLUMN_INT64, true},
    [COUNTER_NAME] = {"name", COLUMN_NAME, false},
    [COUNTER_VALUE] = {"value", COLUMN_DOUBLE, false},
    [COUNTER_INTEGER] = {"integer", COLUMN_INT64, false}};

struct events_reading {
    struct table_reading reading;
    struct event_types types;
    const char *heap; /* the latest, and its index */
    int32_t heap_index;
};

static void start_counters(struct table_reading *reading)
{
    reading_list_threads(reading);
    reading_list_names(reading, COUNTER_NAME, LITL_KIND_COUNTER, LITL_KIND_COUNTER);
    reading->cursor.has_last = true;
    reading->cursor.last = reading->last;
}

static void start_events(struct table_reading *reading)
{
    struct events_reading *events = (struct events_reading *)reading;

    reading_list_threads(reading);
    events->types = (struct event_types){NAME, .module_column = MODULE};
    event_types_list(&events->types, reading, LITL_KIND_EVENT, DEFINES_HEAP);
    reading_list_names(reading, TYPE, DEFINES_TYPE, DEFINES_TYPE);
    for (litl_kind_t kind = LITL_KIND_UNKNOWN; kind <= LITL_KIND_FREE_ALL; kind++)
        dictionary_index(rows_dictionary(&reading->rows, KIND), describe_kind(kind));
    reading->cursor.wants_earlier = reading->cursor.has_last = true;
    reading->cursor.last = reading->last;
}

static void put_heap_event(struct events_reading *events, const litl_event_t *event)
{
    struct rows *rows = &events->reading.rows;

    if (event->name != events->heap)
        events->heap_index =
            dictionary_index(rows_dictionary(rows, NAME), events->heap = event->name);
    rows_put_index(rows, NAME, events->heap_index);
    if (event_has_address(event))
        rows_put(rows, ADDRESS, (int64_t)event->address);
    if (event_has_size(event))
        rows_put(rows, SIZE, (int64_t)event->size);
    if (event->kind > LITL_KIND_REALLOC)
        return;
    if (event->kind == LITL_KIND_REALLOC)
        rows_put(rows, OLD_ADDRESS, (int64_t)event->old_address);
    if (event->old_size)
        rows_put(rows, OLD_SIZE, (int64_t)event->old_size);
    if (event->usable_size)
        rows_put(rows, USABLE_SIZE, (int64_t)event->usable_size);
    rows_put_double(rows, WEIGHT, event_weight(event));
    rows_put_name(rows, TYPE, event->type_name);
    rows_put_flag(rows, POINTER_FREE, event->flags & LITL_POINTER_FREE);
}

/* For one of LiTL's, or one whose definition is lost. A table of names takes none of this away. */
static void put_as_recorded(struct rows *rows, const litl_event_t *event)
{
    bool is_raw = event->kind == LITL_KIND_RAW;

    if (event_has_code(event))
        rows_put(rows, CODE, event->code);
    if (event->fields)
        rows_put_bytes(rows, PARAMS, event->values, event->field_count * sizeof *event->values);
    if (event->data || event->kind == LITL_KIND_PACKED || is_raw)
        rows_put_bytes(rows, DATA, event->data, is_raw ? event_text_size(event) : event->data_size);
    if (is_raw)
        rows_put_bytes(rows, TEXT, event->data, event_text_size(event));
}

static void put_event(struct table_reading *reading, const litl_event_t *event)
{
    struct events_reading *events = (struct events_reading *)reading;
    struct rows *rows = &reading->rows;
    const struct event_type *type;

    if (event_has_code(event) || event->kind == LITL_KIND_UNKNOWN) {
        put_as_recorded(rows, event);
        event = reading_name_event(reading, event);
    }
    reading_put_time(reading, TIME, event->time);
    rows_put_index(rows, KIND, (int32_t)event->kind);
    reading_put_stack(reading, STACK, event->stack);
    if (event_is_heap(event)) {
        put_heap_event(events, event);
    } else if (event->kind >= LITL_KIND_EVENT && event->kind <= LITL_KIND_COUNTER &&
               (type = event_type_of(&events->types, reading, event))) {
        rows_put_index(rows, NAME, type->name);
        rows_put_index(rows, MODULE, type->module);
        event_types_put(&events->types, reading, type, event->values, event->field_count);
    }
    rows_put_flag(rows, CARRIED, event->flags & LITL_CARRIED);
    rows_put_flag(rows, EARLIER, event->flags & LITL_EARLIER);
    rows_put_flag(rows, UNCONFIRMED, event->flags & LITL_UNCONFIRMED);
    rows_end_row(rows);
}

static void put_counter(struct table_reading *reading, const litl_event_t *event)
{
    struct rows *rows = &reading->rows;

    if ((event = reading_name_event(reading, event))->kind != LITL_KIND_COUNTER)
        return;
    litl_field_type_t type = event->field_count ? event->fields->type : LITL_FIELD_STRING;
    reading_put_time(reading, TIME, event->time);
    rows_put_index(rows, COUNTER_NAME,
                   dictionary_index(rows_dictionary(rows, COUNTER_NAME), event->name));
    if (type != LITL_FIELD_STRING)
        rows_put_double(rows, COUNTER_VALUE,
                        type == LITL_FIELD_DOUBLE ? event->values->d
                        : type == LITL_FIELD_INT  ? (double)event->values->i
                                                  : (double)event->values->u);
    if (type != LITL_FIELD_STRING && type != LITL_FIELD_DOUBLE &&
        (type == LITL_FIELD_INT || event->values->i >= 0))
        rows_put(rows, COUNTER_INTEGER, event->values->i);
    rows_end_row(rows);
}

/* Before the first thread, the cursor is as empty as after the last event of one. */
ALWAYS_INLINE bool step(struct table_reading *reading,
                        void (*put)(struct table_reading *reading, const litl_event_t *event))
{
    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&reading->cursor);

        if (unlikely(!event)) {
            if (!reading_next_thread(reading))
                return false;
            reading_hold_thread(reading, reading->thread);
            reading_open_thread(reading, reading->from);
            break;
        }
        put(reading, event);
    }
    return true;
}

static bool step_events(struct table_reading *reading)
{
    return step(reading, put_event);
}

static bool step_counters(struct table_reading *reading)
{
    return rows_dictionary(&reading->rows, COUNTER_NAME)->offsets.count &&
           step(reading, put_counter);
}

static void close_events(struct table_reading *reading)
{
    event_types_free(&((struct events_reading *)reading)->types);
}

const struct table_kind events_table = {"events",
                                        event_columns,
                                        COUNT_OF(event_columns),
                                        .has_fields = true,
                                        .field_use = FIELDS_OF_EVENTS,
                                        .size = sizeof(struct events_reading),
                                        .start = start_events,
                                        .step = step_events,
                                        .close = close_events};

const struct table_kind counters_table = {"counters",
                                          counter_columns,
                                          COUNT_OF(counter_columns),
                                          .size = sizeof(struct table_reading),
                                          .start = start_counters,
                                          .step = step_counters};
