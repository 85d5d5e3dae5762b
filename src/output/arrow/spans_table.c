/* The table of spans. Each thread is read alone, and a span gets its row as it ends.
 *
 * A process with pauses or losses is read beforehand
 * too: once for the pauses, and then each thread for the spans that never end. Those are closed at
 * the gap, where they would otherwise become the parents of all that follows. */
#include "config.h"

#include "output/arrow/span_rows.h"

static const struct column_spec columns[] = {
    THREAD_COLUMN_SPECS,
    [SPAN_NAME] = {"name", COLUMN_NAME, true},
    [SPAN_MODULE] = {"module", COLUMN_NAME, true},
    [SPAN_START] = {"start_ns", COLUMN_INT64, true},
    [SPAN_END] = {"end_ns", COLUMN_INT64, false},
    [SPAN_DURATION] = {"duration_ns", COLUMN_INT64, false},
    [SPAN_EXCLUSIVE] = {"exclusive_ns", COLUMN_INT64, false},
    [SPAN_CALLS] = {"calls", COLUMN_INT64, true},
    [SPAN_DEPTH] = {"depth", COLUMN_INT32, true},
    [SPAN_KEY] = {"span", COLUMN_INT64, true},
    [SPAN_PARENT] = {"parent", COLUMN_INT64, false},
    [SPAN_STACK] = {"stack", COLUMN_INT64, false}};

/* A span's key has its thread's number above this many bits. */
#define SPAN_NUMBER_BITS 40

/* Gives whether any events are left. */
static bool find_pauses(struct spans_reading *self)
{
    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&self->reading.cursor);

        if (!event || !reading_check(&self->reading, time_edges_take(&self->edges, event)))
            return false;
    }
    return true;
}

static void start_thread(struct spans_reading *self, enum spans_pass pass)
{
    struct table_reading *reading = &self->reading;
    uint64_t number =
        reading_facts(reading, reading->process)->first_thread + reading->next_thread - 1;

    self->pass = pass;
    self->first_key = (int64_t)(number << SPAN_NUMBER_BITS & INT64_MAX);
    self->depth = self->awaited = 0;
    spans_free(&self->spans);
    self->clock =
        (struct counted_clock){self->edges.count ? self->edges.items->time : INT64_MAX, UINT64_MAX,
                               .edge = self->edges.items,
                               .end = self->edges.items + self->edges.count, .has_started = true};
    reading_hold_thread(reading, reading->thread);
    reading_open_thread(reading, INT64_MIN);
}

static bool next_thread(struct spans_reading *self)
{
    struct table_reading *reading = &self->reading;

    table_free(&self->unended, NULL);
    if (!reading_next_thread(reading))
        return false;
    const struct process *process = reading->process;
    bool has_pauses = process->roles & (1u << ROLE_PAUSED | 1u << ROLE_RESUMED);
    bool is_new = process != self->prepared;
    if (is_new) {
        self->prepared = process;
        self->edges.count = 0;
        self->window = reading_window(reading);
        self->has_gaps =
            process->info.gaps & (LITL_GAP_LOST | LITL_GAP_DAMAGED) || reading->trace->skips_damage;
    }
    if (is_new && has_pauses) {
        self->pass = FINDS_PAUSES;
        reading_open_process(reading, INT64_MIN);
    } else {
        start_thread(self, self->has_gaps || self->edges.count ? FINDS_UNENDED : WRITES_ROWS);
    }
    return true;
}

static bool step(struct table_reading *reading)
{
    struct spans_reading *self = (struct spans_reading *)reading;

    if (self->pass == FINDS_PAUSES) {
        if (!find_pauses(self))
            start_thread(self, self->has_gaps || self->edges.count ? FINDS_UNENDED : WRITES_ROWS);
        return true;
    }
    if (reading->thread && (span_rows_pair(self) || span_rows_close(self)))
        return true;
    if (self->pass == WRITES_ROWS)
        return rows_dictionary(&reading->rows, SPAN_NAME)->offsets.count && next_thread(self);
    start_thread(self, WRITES_ROWS);
    return true;
}

static void start(struct table_reading *reading)
{
    struct spans_reading *self = (struct spans_reading *)reading;

    self->pass = WRITES_ROWS;
    self->types.name_column = SPAN_NAME;
    self->types.module_column = SPAN_MODULE;
    event_types_list(&self->types, reading, LITL_KIND_BEGIN, LITL_KIND_END);
    reading_list_threads(reading);
    for (size_t column = SPAN_NAME; column <= SPAN_PARENT; column++)
        rows_make_dense(&reading->rows, column);
    reading->cursor.wants_recorder_events = reading->cursor.takes_damage_as_loss = true;
}

static void close_spans(struct table_reading *reading)
{
    struct spans_reading *self = (struct spans_reading *)reading;

    for (size_t i = 0; i < self->slots.count; i++)
        free(self->slots.items[i].texts.items);
    free(self->slots.items);
    free(self->edges.items);
    spans_free(&self->spans);
    table_free(&self->unended, NULL);
    event_types_free(&self->types);
}

const struct table_kind spans_table = {"spans",
                                       columns,
                                       COUNT_OF(columns),
                                       .has_fields = true,
                                       .field_use = FIELDS_OF_SPANS,
                                       .size = sizeof(struct spans_reading),
                                       .start = start,
                                       .step = step,
                                       .close = close_spans};
