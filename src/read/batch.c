/* Fills a batch, whose memory is set aside first so that no event is taken and then dropped. */
#include "read/batch.h"

#include <stdlib.h>

/* For each event, on average: as much as its values can take. */
#define CONTENT_BYTES (LITL_MAX_FIELDS * sizeof(litl_value_t))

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

bool batch_fill(struct batch *batch, struct cursor *cursor, size_t most)
{
    size_t count = 0;

    most = MIN(most, BATCH_MAX_EVENTS);
    if (!vec_reserve(&batch->events, most) || !vec_reserve(&batch->contents, most * CONTENT_BYTES))
        return false;
    litl_event_t *events = batch->events.items;
    struct room room = {batch->contents.items, batch->contents.items + most * CONTENT_BYTES};
    /* The last event needs no copy of its contents, so one of any size may end a batch. */
    for (const litl_event_t *event; count < most && (event = cursor_next_mixed(cursor));) {
        events[count] = *event;
        if (!keep_contents(&room, &events[count++]))
            break;
    }
    batch->public = (litl_batch_t){.count = count, .event_size = sizeof *events, .events = events};
    return true;
}

void batch_free(struct batch *batch)
{
    free(batch->events.items);
    free(batch->contents.items);
}
