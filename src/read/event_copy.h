/* A compact copy of an event that needs nothing of its stream. */
#ifndef READ_EVENT_COPY_H
#define READ_EVENT_COPY_H

#include "read/event_text.h"

struct event_copy {
    int64_t time;
    const litl_thread_info_t *thread;
    const char *name;
    const litl_field_t *fields;
    uint32_t code, stack;
    uint32_t mark; /* for the owner */
    uint16_t flags;
    uint8_t kind;
    uint8_t field_count : 7, has_data : 1;
    litl_value_t words[]; /* a heap event's members; or the values, the data and the strings */
};

#define EVENT_COPY_HEAP_WORDS 6

static inline size_t event_copy_size(const litl_event_t *event)
{
    size_t size =
        8 * (event_is_heap(event) ? EVENT_COPY_HEAP_WORDS : (size_t)event->field_count + 1);

    for (uint32_t i = 0; i < event->field_count; i++)
        if (event->fields[i].type == LITL_FIELD_STRING)
            size += strlen(event->values[i].s) + 1;
    return round_up(sizeof(struct event_copy) + size + event->data_size, 8);
}

/* Each of these returns the end of what it wrote, or null if that would pass `end`. */
ALWAYS_INLINE char *event_copy_put_heap(struct event_copy *copy, const litl_event_t *event,
                                        const char *end)
{
    const litl_value_t words[EVENT_COPY_HEAP_WORDS] = {
        {.u = event->address},     {.u = event->size},     {.u = event->old_address},
        {.u = event->usable_size}, {.u = event->old_size}, {.s = event->type_name}};

    if ((size_t)(end - (char *)copy->words) < sizeof words)
        return NULL;
    return (char *)memcpy(copy->words, words, sizeof words) + sizeof words;
}

ALWAYS_INLINE char *event_copy_put_values(struct event_copy *copy, const litl_event_t *event,
                                          const char *end)
{
    if ((size_t)(end - (char *)copy->words) <
        8 * ((size_t)event->field_count + 1) + event->data_size)
        return NULL;
    char *to = (char *)(copy->words + event->field_count);
    if (event->data) {
        copy->words[event->field_count].u = event->data_size;
        to += 8;
        if (event->data_size >= 8 && event->data_size <= 16) { /* too few bytes for a call */
            memcpy(to, event->data, 8);
            memcpy(to + event->data_size - 8, (const char *)event->data + event->data_size - 8, 8);
        } else {
            memcpy(to, event->data, event->data_size);
        }
        to += event->data_size;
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

/* An event has just been stored member by member. A compiler would load two at once, and that has
 * to wait until the stores reach the cache. */
#define load_member(member) (*(__typeof__(member) const volatile *)&(member))

/* Makes a copy at `to` and gives its end, or null if that would pass `end`. Both are multiples
 * of 8. A copy may point into itself, so it cannot be moved. */
ALWAYS_INLINE char *event_copy_pack(char *to, const char *end, const litl_event_t *event)
{
    struct event_copy *copy = (struct event_copy *)to;

    if ((size_t)(end - to) < sizeof *copy)
        return NULL;
    const char *last = event_is_heap(event) ? event_copy_put_heap(copy, event, end)
                                            : event_copy_put_values(copy, event, end);
    if (!last)
        return NULL;
    size_t size = round_up((size_t)(last - to), 8);
    copy->time = event->time;
    copy->thread = load_member(event->thread);
    copy->name = load_member(event->name);
    copy->fields = load_member(event->fields);
    copy->code = event->code;
    copy->stack = event->stack;
    copy->flags = (uint16_t)event->flags;
    copy->kind = (uint8_t)event->kind;
    copy->has_data = event->data != NULL;
    copy->field_count = (uint8_t)event->field_count;
    return to + size;
}

ALWAYS_INLINE void event_copy_open(const struct event_copy *copy, litl_event_t *event)
{
    static const litl_value_t zeros[EVENT_COPY_HEAP_WORDS];
    const litl_value_t *data = copy->words + copy->field_count;

    event->time = copy->time;
    event->thread = copy->thread;
    event->kind = (litl_kind_t)copy->kind;
    event->flags = copy->flags;
    event->name = copy->name;
    event->code = copy->code;
    event->field_count = copy->field_count;
    event->fields = copy->fields;
    event->values = copy->fields || copy->field_count ? copy->words : NULL;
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
