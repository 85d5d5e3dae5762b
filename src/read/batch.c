/* Fills a batch, whose memory is set aside first so that no event is taken and then dropped. */
#include "config.h"

#include "read/batch.h"

#include <stdlib.h>

/* For each event, on average: as much as its values can take. */
#define CONTENT_BYTES (LITL_MAX_FIELDS * sizeof(litl_value_t))

/* While one stream leads for this many events, a batch points into its window. */
#define IN_PLACE_MIN 32

struct room {
    char *at, *end;
};

/* Null if it does not fit. Copies are aligned for any value, as the room's ends are. */
static inline void *keep(struct room *room, const void *data, size_t size)
{
    char *copy = room->at;

    if (size > (size_t)(room->end - copy))
        return NULL;
    room->at += (size + 7) & ~(size_t)7;
    return memcpy(copy, data, size);
}

/* If this fails, what is left over still points into the stream. */
static inline bool keep_contents(struct room *room, litl_event_t *event)
{
    void *copy;

    if (event->data) {
        if (!(copy = keep(room, event->data, event->data_size)))
            return false;
        event->data = copy;
    }
    if (!event->values)
        return true;
    litl_value_t *values = keep(room, event->values, event->field_count * sizeof *values);
    if (!values)
        return false;
    event->values = values;
    for (uint32_t i = 0; i < event->field_count; i++) {
        if (event->fields[i].type != LITL_FIELD_STRING)
            continue;
        if (!(copy = keep(room, values[i].s, strlen(values[i].s) + 1)))
            return false;
        values[i].s = copy;
    }
    return true;
}

/* Events of one shape. Window after window has its rows in the same place, so mostly only the
 * times differ from the batch before. */
static size_t take_alike(struct batch *batch, struct stream_reader *reader, size_t count)
{
    uint64_t tag = reader->tags[reader->at];
    struct shape *shape = &reader->shapes[tag];
    const struct event_layout *layout = &reader->layouts[tag];
    size_t member = layout->style == LAYOUT_VALUES ? offsetof(litl_event_t, values)
                                                   : offsetof(litl_event_t, data);
    litl_event_t *events = batch->events, model;
    const int64_t *times = reader->times + reader->at;

    memcpy(&model, &layout->event, sizeof model);
    model.time = 0;
    memcpy((char *)&model + member, &shape->rows, sizeof shape->rows);
    if (batch->stride != shape->stride ||
        memcmp(&model, &batch->model, offsetof(litl_event_t, stack) + sizeof model.stack) != 0) {
        memcpy(&batch->model, &model, sizeof model);
        batch->stride = shape->stride;
        batch->alike = 0;
    }
    for (; batch->alike < count; batch->alike++) {
        const uint64_t *row = shape->rows + batch->alike * shape->stride;

        events[batch->alike] = model;
        memcpy((char *)&events[batch->alike] + member, &row, sizeof row);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        events[i].time = times[i];
    shape->rows += count * shape->stride;
    reader->at += (uint32_t)count;
    return count;
}

/* The window outlives the batch, so only values that were put together outside it are copied. */
static size_t take_window(struct batch *batch, struct stream_reader *reader, size_t count)
{
    litl_event_t *events = batch->events;
    struct room room = {batch->contents.items, batch->contents.items + count * CONTENT_BYTES};

    for (size_t i = 0; i < count; i++) {
        const struct event_layout *layout = &reader->layouts[reader->tags[reader->at]];

        events[i] = *stream_take(reader);
        if (unlikely(layout->style == LAYOUT_NAMED ||
                     (layout->style == LAYOUT_BYTES && HOST_IS_BIG_ENDIAN)) &&
            !keep_contents(&room, &events[i]))
            return i + 1;
    }
    return count;
}

static size_t take_copies(struct batch *batch, struct cursor *cursor, size_t most)
{
    litl_event_t *events = batch->events;
    struct room room = {batch->contents.items, batch->contents.items + most * CONTENT_BYTES};
    size_t count = 0;

    /* The last event needs no copy of its contents, so one of any size may end a batch. */
    for (const litl_event_t *event; count < most && (event = cursor_next_mixed(cursor));) {
        events[count] = *event;
        if (!keep_contents(&room, &events[count++]))
            break;
    }
    return count;
}

static bool reserve_events(struct batch *batch, size_t count)
{
    void *events;

    if (count <= batch->capacity)
        return true;
    if (posix_memalign(&events, 64, count * sizeof *batch->events))
        return false;
    free(batch->events);
    batch->events = events;
    batch->capacity = count;
    batch->alike = 0;
    return true;
}

bool batch_fill(struct batch *batch, struct cursor *cursor, size_t most)
{
    size_t count = 0;

    most = MIN(most, BATCH_MAX_EVENTS);
    if (!reserve_events(batch, most) || !vec_reserve(&batch->contents, most * CONTENT_BYTES))
        return false;
    struct stream_reader *reader = cursor_lead(cursor, most, &count);
    bool is_in_place = reader && (count >= IN_PLACE_MIN || cursor->heap.count == 1);

    if (is_in_place && stream_has_one_shape(reader) &&
        layout_is_row(&reader->layouts[reader->tags[reader->at]])) {
        count = take_alike(batch, reader, count);
    } else {
        batch->alike = 0;
        count = is_in_place ? take_window(batch, reader, count) : take_copies(batch, cursor, most);
    }
    batch->public = (litl_batch_t){count, sizeof(litl_event_t), batch->events};
    return true;
}

void batch_free(struct batch *batch)
{
    free(batch->events);
    free(batch->contents.items);
}
