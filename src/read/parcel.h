/* A parcel: a compact copy of an event that needs nothing of its stream. */
#ifndef READ_PARCEL_H
#define READ_PARCEL_H

#include "read/describe.h"

struct parcel {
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

#define PARCEL_HEAP_WORDS 6
#define PARCEL_MAX_ROOM 32768

static inline size_t parcel_round(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Each of these returns the end of what it wrote, or null if that would pass `end`. */
static inline char *parcel_put_heap(struct parcel *parcel, const litl_event_t *event, char *end)
{
    const litl_value_t words[PARCEL_HEAP_WORDS] = {
        {.u = event->address},     {.u = event->size},     {.u = event->old_address},
        {.u = event->usable_size}, {.u = event->old_size}, {.s = event->type_name}};

    if ((size_t)(end - (char *)parcel->words) < sizeof words)
        return NULL;
    return (char *)memcpy(parcel->words, words, sizeof words) + sizeof words;
}

static inline char *parcel_put_values(struct parcel *parcel, const litl_event_t *event, char *end)
{
    if ((size_t)(end - (char *)parcel->words) <
        8 * ((size_t)event->field_count + 1) + event->data_size)
        return NULL;
    char *to = (char *)(parcel->words + event->field_count);
    if (event->data) {
        parcel->words[event->field_count].u = event->data_size;
        to = (char *)memcpy(to + 8, event->data, event->data_size) + event->data_size;
    }
    for (uint32_t i = 0; i < event->field_count; i++) {
        parcel->words[i] = event->values[i];
        if (event->fields[i].type != LITL_FIELD_STRING)
            continue;
        size_t size = strlen(event->values[i].s) + 1;
        if (size > (size_t)(end - to))
            return NULL;
        parcel->words[i].s = memcpy(to, event->values[i].s, size);
        to += size;
    }
    return to;
}

/* `room` is a multiple of 8, at most PARCEL_MAX_ROOM. False if the event does not fit. A parcel may
 * point into itself, so it cannot be moved. The time is left to the owner. */
static inline bool parcel_pack(struct parcel *parcel, size_t room, const litl_event_t *event)
{
    if (room < sizeof *parcel)
        return false;
    char *start = (char *)parcel;
    const char *end = event_is_heap(event) ? parcel_put_heap(parcel, event, start + room)
                                           : parcel_put_values(parcel, event, start + room);
    if (!end)
        return false;
    parcel->thread = event->thread;
    parcel->name = event->name;
    parcel->fields = event->fields;
    parcel->code = event->code;
    parcel->stack = event->stack;
    parcel->flags = (uint16_t)event->flags;
    parcel->size = (uint16_t)parcel_round((size_t)(end - start));
    parcel->kind = (uint8_t)event->kind;
    parcel->field_count = (uint8_t)event->field_count;
    parcel->has_data = event->data;
    return true;
}

static inline void parcel_open(const struct parcel *parcel, int64_t time, litl_event_t *event)
{
    static const litl_value_t zeros[PARCEL_HEAP_WORDS];
    const litl_value_t *data = parcel->words + parcel->field_count;

    event->time = time;
    event->thread = parcel->thread;
    event->kind = (litl_kind_t)parcel->kind;
    event->flags = parcel->flags;
    event->name = parcel->name;
    event->code = parcel->code;
    event->field_count = parcel->field_count;
    event->fields = parcel->fields;
    event->values = parcel->fields ? parcel->words : NULL;
    event->data = parcel->has_data ? data + 1 : NULL;
    event->data_size = parcel->has_data ? (size_t)data->u : 0;
    event->stack = parcel->stack;

    const litl_value_t *heap = event_is_heap(event) ? parcel->words : zeros;
    event->address = heap[0].u;
    event->size = heap[1].u;
    event->old_address = heap[2].u;
    event->usable_size = heap[3].u;
    event->old_size = heap[4].u;
    event->type_name = heap[5].s;
}

#endif
