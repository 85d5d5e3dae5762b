/* Charges time as a profile of time does, so that the two agree. */
#include "config.h"

#include "output/arrow/span_rows.h"

#define GENERAL_EVENTS 8

ALWAYS_INLINE struct begun_span *slot_of(const struct spans_reading *self,
                                         const struct open_span *span)
{
    return &self->slots.items[spans_slot(&self->spans, span)];
}

ALWAYS_INLINE void charge(struct spans_reading *self, uint64_t time)
{
    if (self->spans.top)
        self->slots.items[self->spans.top - 1].exclusive += time;
}

ALWAYS_INLINE void advance(struct spans_reading *self, int64_t time)
{
    uint64_t now = counted_clock_read(&self->clock, time);

    charge(self, now - self->now);
    self->now = now;
}

static bool keep_texts(struct begun_span *slot)
{
    size_t starts[LITL_MAX_FIELDS];

    slot->texts.count = 0;
    for (uint32_t i = 0; i < slot->value_count; i++) {
        starts[i] = slot->texts.count;
        if (slot->type->cells[i].change == FIELD_TEXT &&
            !texts_add_bytes(&slot->texts, slot->values[i].s, strlen(slot->values[i].s) + 1))
            return false;
    }
    for (uint32_t i = 0; i < slot->value_count; i++)
        if (slot->type->cells[i].change == FIELD_TEXT)
            slot->values[i].s = slot->texts.items + starts[i];
    return true;
}

static bool begin(struct spans_reading *self, const struct event_type *type,
                  const litl_event_t *event)
{
    const struct open_span *outer = spans_innermost(&self->spans);
    int64_t parent = outer ? self->first_key + (int64_t)outer->number : -1;

    if (unlikely(self->slots.count == self->depth) &&
        !vec_push(&self->slots, (struct begun_span){0}))
        return false;
    const struct open_span *span = spans_begin(&self->spans, span_pairing_name(type));
    if (unlikely(!span))
        return false;
    struct begun_span *slot = slot_of(self, span);
    slot->type = type;
    slot->start = event->time;
    slot->parent = parent;
    slot->counted_start = counted_clock_read(&self->clock, event->time);
    slot->exclusive = 0;
    slot->stack = event->stack;
    slot->depth = self->depth++;
    slot->value_count = event->field_count;
    for (uint32_t i = 0; i < slot->value_count; i++)
        slot->values[i] = event->values[i];
    self->awaited += event->time <= self->window.last;
    return likely(!type->has_text) || keep_texts(slot);
}

/* `type` and `event` are those of its end, or null. Then `time` is the latest that it may have. */
static void put_span(struct spans_reading *self, const struct open_span *span,
                     const struct event_type *type, const litl_event_t *event, int64_t time)
{
    struct table_reading *reading = &self->reading;
    struct rows *rows = &reading->rows;
    const struct begun_span *slot = slot_of(self, span);
    uint64_t calls = !slot->type->span.is_resumed;

    self->depth--;
    if (unlikely(slot->start > self->window.last))
        return;
    self->awaited--;
    if (unlikely(self->pass != WRITES_ROWS ||
                 (time <= self->window.from && slot->start < self->window.from)))
        return;
    if (unlikely(!rows_begin_row(rows)))
        return;
    const struct column_writer *writers = rows->writers;
    const struct event_type *begun = slot->type;
    size_t row = rows->count;
    int64_t start = slot->start, origin = reading->origin;

    if (unlikely(begun->span.count >= 0))
        calls = time_or_zero(slot->values[begun->span.count].u);
    rows_set_index(&writers[SPAN_NAME], row, begun->name);
    rows_set_index(&writers[SPAN_MODULE], row, (int32_t)begun->tracer);
    rows_set(&writers[SPAN_START], row, time_between(origin, start));
    rows_set_index(&writers[SPAN_DEPTH], row, (int32_t)slot->depth);
    rows_set(&writers[SPAN_KEY], row, self->first_key + (int64_t)span->number);
    rows_set(&writers[SPAN_PARENT], row, slot->parent);
    if (slot->parent < 0)
        rows_set_null(&writers[SPAN_PARENT], row);
    reading_put_stack(reading, SPAN_STACK, slot->stack);
    event_types_put(&self->types, reading, begun, slot->values, slot->value_count);
    if (type) {
        rows_set(&writers[SPAN_END], row, time_between(origin, time));
        rows_set(&writers[SPAN_DURATION], row, time_between(start, time));
        rows_set(&writers[SPAN_EXCLUSIVE], row, (int64_t)time_or_zero(slot->exclusive));
        event_types_put(&self->types, reading, type, event->values, event->field_count);
        if (unlikely(type->span.count >= 0))
            calls = time_or_zero(event->values[type->span.count].u);
    } else {
        for (size_t column = SPAN_END; column <= SPAN_EXCLUSIVE; column++)
            rows_set_null(&writers[column], row);
    }
    rows_set(&writers[SPAN_CALLS], row, (int64_t)calls);
    rows_end_row(rows);
}

static void note_lone_end(struct spans_reading *self, int64_t time)
{
    const struct process *process = self->reading.process;

    if (self->has_told_of_ends || process->kept.is_attached || self->pass != WRITES_ROWS ||
        time < self->window.from || time > self->window.last)
        return;
    self->has_told_of_ends = true;
    report_note(&self->reading.report,
                "%s: some ends of spans have no begin; only the table of events has those",
                process->source->path);
}

static bool end(struct spans_reading *self, const struct event_type *type,
                const litl_event_t *event)
{
    const struct open_span *span;

    if (unlikely(!spans_end(&self->spans, span_pairing_name(type), &span)))
        return false;
    if (unlikely(!span)) {
        note_lone_end(self, event->time);
        return true;
    }
    /* What ran between folded polls belongs to the span around them. */
    if (unlikely(type->span.inside >= 0)) {
        struct begun_span *slot = slot_of(self, span);
        uint64_t between =
            self->now - slot->counted_start - time_or_zero(event->values[type->span.inside].u);

        slot->exclusive -= between;
        charge(self, between);
    }
    put_span(self, span, type, event, event->time);
    return true;
}

static void give_up(struct spans_reading *self, const struct open_span *span, int64_t time)
{
    if (reading_check(&self->reading, spans_end_this(&self->spans, span)))
        put_span(self, span, NULL, NULL, time);
}

/* A traced call seldom has events inside, so the end that follows a loss is that of another call.
 * Functions keep track of their calls during a pause. */
static void close_at_gap(struct spans_reading *self, int64_t time, bool is_loss)
{
    for (uint32_t place = self->spans.top; place;) {
        const struct open_span *span = &self->spans.pool.items[place - 1];
        enum tracer_id tracer = slot_of(self, span)->type->tracer;

        place = span->below;
        if ((is_loss && span_is_call(tracer)) ||
            ((is_loss || tracer != TRACER_FUNCTIONS) && table_get(&self->unended, span->number)))
            give_up(self, span, time);
    }
}

static void pass_edges(struct spans_reading *self, int64_t time)
{
    while (self->clock.edge < self->clock.end && self->clock.next_edge <= time) {
        int64_t edge = self->clock.next_edge;

        advance(self, edge);
        if (counted_clock_pass(&self->clock, time)->kind == EDGE_PAUSE)
            close_at_gap(self, edge, false);
    }
}

/* Opens the spans that the quick way has open. No pause has begun since they did. */
static bool hand_over(struct spans_reading *self)
{
    uint64_t begun = self->spans.begun;

    charge(self, self->nested->exclusive);
    self->nested->exclusive = 0;
    for (size_t i = 1; i <= self->nested_depth; i++) {
        const struct nested_span *span = &self->nested[i];

        self->spans.begun = (uint64_t)(span->key - self->first_key);
        if (!begin(self, span->type,
                   &(litl_event_t){span->start, .field_count = span->value_count,
                                   .values = span->values, .stack = span->stack}))
            return reading_check(&self->reading, false);
        charge(self, span->exclusive);
    }
    self->spans.begun = begun;
    self->nested_depth = 0;
    return true;
}

/* Gives whether to go on. */
static bool take(struct spans_reading *self, const litl_event_t *event)
{
    struct table_reading *reading = &self->reading;

    if (!hand_over(self) || !event)
        return false;
    event = reading_name_event(reading, event);
    if (event->kind == LITL_KIND_LOST)
        close_at_gap(self, event->time, true);
    if (event->kind != LITL_KIND_BEGIN && event->kind != LITL_KIND_END)
        return true;
    if (event->time >= self->clock.next_edge)
        pass_edges(self, event->time);
    if (event->time > self->window.last && !self->awaited && self->pass == WRITES_ROWS)
        return false;
    const struct event_type *type = event_type_of(&self->types, reading, event);
    advance(self, event->time);
    return reading_check(reading,
                         type && (event->kind == LITL_KIND_BEGIN ? begin(self, type, event)
                                                                 : end(self, type, event)));
}

bool span_rows_pair(struct spans_reading *self)
{
    struct cursor *cursor = &self->reading.cursor;

    for (size_t done = 0, count; done < STEP_EVENTS;) {
        struct stream_reader *reader =
            self->reading.filter.codes ? NULL : cursor_lead(cursor, STEP_EVENTS, &count);
        size_t taken = reader ? span_nested_take(self, reader, count) : 0;

        done += taken;
        if (reader && taken == count)
            continue;
        /* Where the quick way gets nowhere, asking it again would cost more than it saves. */
        for (size_t left = taken ? 1 : GENERAL_EVENTS; left; left--, done++)
            if (!take(self, cursor_next_mixed(cursor)))
                return false;
    }
    return true;
}

/* A thread may end within millions of spans, if their ends are misspelt. */
bool span_rows_close(struct spans_reading *self)
{
    int64_t end = reading_facts(&self->reading, self->reading.process)->end;

    cursor_clear(&self->reading.cursor);
    for (size_t i = 0; i < STEP_EVENTS && self->spans.top && !self->reading.rows.has_failed; i++) {
        const struct open_span *span = spans_innermost(&self->spans);

        if (self->pass == FINDS_UNENDED)
            reading_check(&self->reading, table_put(&self->unended, span->number, self));
        give_up(self, span, end == INT64_MIN ? INT64_MAX : end);
    }
    return self->spans.top;
}
