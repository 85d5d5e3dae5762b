/* The quick way, for spans that nest and whose fields are only numbers. It reads straight from a
 * decoded window, and keeps its own stack above the spans that span_rows.c has open. */
#include "config.h"

#include "output/arrow/span_rows.h"

/* False if the general way has to take the events of this layout. */
static bool find_step(struct spans_reading *self, struct nested_step *step,
                      const litl_event_t *event)
{
    const struct event_type *type = event_type_of(&self->types, &self->reading, event);

    if (!type || type->has_text || type->span.count >= 0 || type->span.is_resumed)
        return false;
    *step = (struct nested_step){event->fields, type, span_pairing_name(type)};
    return true;
}

struct dense_cells {
    int32_t *name, *module, *depth;
    int64_t *start, *end, *duration, *exclusive, *calls, *key, *parent;
};

static struct dense_cells dense_cells(const struct column_writer *writers)
{
    return (struct dense_cells){writers[SPAN_NAME].values,      writers[SPAN_MODULE].values,
                                writers[SPAN_DEPTH].values,     writers[SPAN_START].values,
                                writers[SPAN_END].values,       writers[SPAN_DURATION].values,
                                writers[SPAN_EXCLUSIVE].values, writers[SPAN_CALLS].values,
                                writers[SPAN_KEY].values,       writers[SPAN_PARENT].values};
}

static __attribute__((noinline)) void put_rest(struct spans_reading *self, size_t row,
                                               const struct nested_span *span,
                                               const struct event_type *type,
                                               const uint64_t *values, uint32_t count)
{
    struct table_reading *reading = &self->reading;

    reading->rows.count = row;
    reading_put_stack(reading, SPAN_STACK, span->stack);
    event_types_put(&self->types, reading, span->type, span->values, span->value_count);
    event_types_put(&self->types, reading, type, (const litl_value_t *)values, count);
}

/* Gives the first event that it leaves. The batch has room for a row from each. */
static size_t take(struct spans_reading *self, const struct stream_reader *reader, size_t last)
{
    struct rows *rows = &self->reading.rows;
    const struct dense_cells cells = dense_cells(rows->writers);
    struct nested_span *const bottom = self->nested, *top = bottom + self->nested_depth;
    struct event_layout *layouts = reader->layouts;
    struct shape *shapes = reader->shapes;
    const int64_t *times = reader->times, origin = self->reading.origin, from = self->window.from;
    const uint64_t *tags = reader->tags;
    uint64_t previous = self->now - self->clock.offset, exclusive = top->exclusive;
    int64_t key = self->first_key + (int64_t)self->spans.begun;
    size_t at = reader->at, row = rows->count;

    for (; at < last; at++) {
        uint64_t tag = tags[at];
        int64_t time = times[at];
        struct event_layout *layout = &layouts[tag];
        struct nested_step *step = &self->steps[tag % NESTED_STEPS];
        litl_kind_t kind = layout->event.kind;

        if (unlikely(kind != LITL_KIND_BEGIN && kind != LITL_KIND_END)) {
            layout_fill(layout, &shapes[tag], time);
            continue;
        }
        if (unlikely(
                (layout->style != LAYOUT_VALUES && layout->style != LAYOUT_CALL) ||
                (step->fields != layout->event.fields && !find_step(self, step, &layout->event)) ||
                (kind == LITL_KIND_BEGIN ? top == bottom + NESTED_MOST : top->name != step->name)))
            break;
        const uint64_t *values = shapes[tag].rows;
        uint32_t count = layout->event.field_count, stride = shapes[tag].stride;

        if (stride)
            shapes[tag].rows += stride;
        exclusive += (uint64_t)time - previous;
        previous = (uint64_t)time;
        if (kind == LITL_KIND_BEGIN) {
            top++->exclusive = exclusive;
            exclusive = 0;
            top->name = step->name;
            top->type = step->type;
            top->start = time;
            top->key = key++;
            top->stack = stride > count ? (uint32_t)values[count] : 0;
            top->value_count = count;
            for (uint32_t i = 0; i < count; i++)
                top->values[i].u = values[i];
            continue;
        }
        if (likely(time > from || top->start >= from)) {
            cells.name[row] = step->type->name;
            cells.module[row] = (int32_t)step->type->tracer;
            cells.depth[row] = (int32_t)(self->depth + (top - bottom) - 1);
            cells.start[row] = time_between(origin, top->start);
            cells.end[row] = time_between(origin, time);
            cells.duration[row] = time_between(top->start, time);
            cells.exclusive[row] = (int64_t)time_or_zero(exclusive);
            cells.calls[row] = 1;
            cells.key[row] = top->key;
            cells.parent[row] = top[-1].key;
            if (top[-1].key < 0)
                rows_set_null(&rows->writers[SPAN_PARENT], row);
            if (top->stack | top->value_count | count)
                put_rest(self, row, top, step->type, values, count);
            row++;
        }
        exclusive = (--top)->exclusive;
    }
    top->exclusive = exclusive;
    self->nested_depth = (size_t)(top - bottom);
    self->now = previous + self->clock.offset;
    self->spans.begun = (uint64_t)(key - self->first_key);
    rows->count = row;
    return at;
}

size_t span_nested_take(struct spans_reading *self, struct stream_reader *reader, size_t count)
{
    struct rows *rows = &self->reading.rows;
    size_t first = reader->at, last = first + MIN(count, rows->limit - rows->count);
    const struct open_span *outer = spans_innermost(&self->spans);

    if (self->pass != WRITES_ROWS || !self->clock.mask ||
        reader->times[last - 1] >= self->clock.next_edge ||
        reader->times[last - 1] > self->window.last || !rows_begin_row(rows))
        return 0;
    self->nested->key = outer ? self->first_key + (int64_t)outer->number : -1;
    reader->at = (uint32_t)take(self, reader, last);
    if (rows->count == rows->limit)
        rows_flush(rows);
    return reader->at - first;
}
