/* A compact copy of an event that needs nothing of its stream. */
#ifndef READ_EVENT_COPY_H
#define READ_EVENT_COPY_H

#include "read/event_text.h"

struct event_copy {
    const litl_thread_info_t *thread;
    const char *name;
    const litl_field_t *fields;
    uint32_t code, stack;
    uint16_t flags, size; /* its size with all that follows, a multiple of 8 */
    uint8_t kind, field_count;
    bool has_data;
    bool is_last;         /* this and the next member are for the owner */
    int64_t next_time;    /* of the event that follows */
    litl_value_t words[]; /* a heap event's members; or the values, the data and the strings */
};

#define EVENT_COPY_HEAP_WORDS 6
#define EVENT_COPY_MAX_ROOM 32768

/* Each of these returns the end of what it wrote, or null if that would pass `end`. */
static inline char *event_copy_put_heap(struct event_copy *copy, const litl_event_t *event,
                                        char *end)
{
    const litl_value_t words[EVENT_COPY_HEAP_WORDS] = {
        {.u = event->address},     {.u = event->size},     {.u = event->old_address},
        {.u = event->usable_size}, {.u = event->old_size}, {.s = event->type_name}};

    if ((size_t)(end - (char *)copy->words) < sizeof words)
        return NULL;
    return (char *)memcpy(copy->words, words, sizeof words) + sizeof words;
}

static inline char *event_copy_put_values(struct event_copy *copy, const litl_event_t *event,
                                          char *end)
{
    if ((size_t)(end - (char *)copy->words) <
        8 * ((size_t)event->field_count + 1) + event->data_size)
        return NULL;
    char *to = (char *)(copy->words + event->field_count);
    if (event->data) {
        copy->words[event->field_count].u = event->data_size;
        to = (char *)memcpy(to + 8, event->data, event->data_size) + event->data_size;
    }
    for (uint32_t i = 0; i < event->field_count; i++) {
        copy->words[i] = event->values[i];
        if (event->fields[i].type != LITL_FIELD_STRING)
            continue;
        size_t size = strlen(event->values[i].s) + 1;
        if (size > (size_t)(end - to))
            return NULL;
        copy->words[i].s = memcpy(to, event->values[i].s, size);
        to += size;
    }
    return to;
}

/* `room` is a multiple of 8, at most EVENT_COPY_MAX_ROOM. False if the event does not fit. An event
 * copy may point into itself, so it cannot be moved. The time is left to the owner. */
static inline bool event_copy_pack(struct event_copy *copy, size_t room, const litl_event_t *event)
{
    if (room < sizeof *copy)
        return false;
    char *start = (char *)copy;
    const char *end = event_is_heap(event) ? event_copy_put_heap(copy, event, start + room)
                                           : event_copy_put_values(copy, event, start + room);
    if (!end)
        return false;
    copy->thread = event->thread;
    copy->name = event->name;
    copy->fields = event->fields;
    copy->code = event->code;
    copy->stack = event->stack;
    copy->flags = (uint16_t)event->flags;
    copy->size = (uint16_t)round_up((size_t)(end - start), 8);
    copy->kind = (uint8_t)event->kind;
    copy->field_count = (uint8_t)event->field_count;
    copy->has_data = event->data;
    return true;
}

static inline void event_copy_open(const struct event_copy *copy, int64_t time, litl_event_t *event)
{
    static const litl_value_t zeros[EVENT_COPY_HEAP_WORDS];
    const litl_value_t *data = copy->words + copy->field_count;

    event->time = time;
    event->thread = copy->thread;
    event->kind = (litl_kind_t)copy->kind;
    event->flags = copy->flags;
    event->name = copy->name;
    event->code = copy->code;
    event->field_count = copy->field_count;
    event->fields = copy->fields;
    event->values = copy->fields ? copy->words : NULL;
    event->data = copy->has_data ? data + 1 : NULL;
    event->data_size = copy->has_data ? (size_t)data->u : 0;
    event->stack = copy->stack;

    const litl_value_t *heap = event_is_heap(event) ? copy->words : zeros;
    event->address = heap[0].u;
    event->size = heap[1].u;
    event->old_address = heap[2].u;
    event->usable_size = heap[3].u;
    event->old_size = heap[4].u;
    event->type_name = heap[5].s;
}

#endif
