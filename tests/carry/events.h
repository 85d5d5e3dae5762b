/* Events as values, and a carry to give them to. Include cases.h first. */
#ifndef TESTS_CARRY_EVENTS_H
#define TESTS_CARRY_EVENTS_H

#include "carry/carry.h"
#include "format/layout.h"
#include "format/unpack.h"

struct event {
    int64_t time;
    uint32_t thread, code;
    uint8_t type, count;
    uint64_t words[HEAP_WORDS + 1];
    char text[16];                    /* of a RECORD_NAMED_TEXT */
    uint32_t stream, sequence, index; /* if it is from a chunk */
};

typedef VEC(struct event) events_t;

/* What a test's carry is made from. */
struct supply {
    bool (*describe)(uint32_t code, struct carry_definition *definition);
    size_t held, most_held;
    uint64_t calls, failing_call; /* none fails if that is 0 */
};

static inline void *supply_allocate(void *context, size_t size)
{
    struct supply *supply = context;

    if (++supply->calls == supply->failing_call)
        return NULL;
    supply->held += size;
    supply->most_held = MAX(supply->most_held, supply->held);
    return calloc(1, size);
}

static inline void supply_release(void *supply, void *memory, size_t size)
{
    ((struct supply *)supply)->held -= size;
    free(memory);
}

static inline bool supply_describe(void *supply, uint32_t code, struct carry_definition *definition)
{
    return ((struct supply *)supply)->describe(code, definition);
}

static inline struct carry *new_carry(struct supply *supply, size_t limit,
                                      const struct carry_observer *observer)
{
    return carry_new(&(struct carry_options){supply, supply_allocate, supply_release,
                                             supply_describe, limit, observer});
}

static inline struct carry_event stored_form(const struct event *event, struct carry_thread *thread)
{
    return (struct carry_event){.time = event->time,
                                .thread = thread,
                                .code = event->code,
                                .type = event->type,
                                .word_count = event->count,
                                .words = event->words,
                                .tail = (const uint8_t *)event->text,
                                .tail_size =
                                    event->type == RECORD_NAMED_TEXT ? strlen(event->text) + 1 : 0};
}

static inline void give(struct carry *carry, const struct event *event)
{
    struct carry_event stored =
        stored_form(event, carry_thread(carry, event->thread, 100 + event->thread, 0));

    if (stored.thread)
        carry_take(carry, &stored);
}

static inline int collect(void *events, const struct carry_event *stored)
{
    struct event event = {stored->time, stored->thread->number, stored->code, stored->type,
                          .count = stored->word_count};

    if (event.count > COUNT_OF(event.words) || stored->tail_size > sizeof event.text)
        abort();
    for (size_t i = 0; i < event.count; i++)
        event.words[i] = stored->words[i];
    for (size_t i = 0; i < stored->tail_size; i++)
        event.text[i] = (char)stored->tail[i];
    return !vec_push((events_t *)events, event);
}

static inline events_t listed(struct carry *carry)
{
    events_t events = {0};

    assert_int_equal(carry_list(carry, collect, &events), 0);
    return events;
}

/* Adds the events of a wrapped chunk that is not compressed. */
static inline int collect_chunk(void *context, uint8_t *chunk)
{
    events_t *events = context;
    struct unpacker unpacker = {0};
    struct events_head head;
    uint32_t index = 0;
    int count;

    events_head_decode(chunk + CHUNK_HEAD_SIZE, &head);
    uint8_t *body = calloc(1, head.body_size + COLUMN_SLACK);
    assert_non_null(body);
    memcpy(body, chunk + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE, head.body_size);
    assert_int_equal(unpack_open(&unpacker, body, head.body_size, head.span.count, 256), 0);
    while ((count = unpack_window(&unpacker)) > 0)
        for (int i = 0; i < count; i++) {
            struct shape *shape = &unpacker.shapes.items[unpacker.tags[i]];
            struct carry_event stored = {.time = (int64_t)unpacker.times[i],
                                         .thread =
                                             &(struct carry_thread){.number = head.span.thread},
                                         .code = shape->code,
                                         .type = shape->type & ~RECORD_RECALLED,
                                         .word_count = shape->bytes / 8,
                                         .words = shape->rows,
                                         .tail = shape->tails};

            if (shape->has_tail)
                shape->tails += stored.tail_size = (size_t)shape->rows[shape->stride - 1];
            shape->rows += shape->stride;
            assert_int_equal(collect(events, &stored), 0);
            struct event *last = &events->items[events->count - 1];
            last->stream = head.span.stream;
            last->sequence = head.span.sequence;
            last->index = index++;
        }
    assert_int_equal(index, head.span.count);
    unpack_free(&unpacker);
    free(body);
    return 0;
}

static inline int compare_by_time(const void *a, const void *b)
{
    const struct event *first = a, *second = b;

    if (first->time != second->time)
        return COMPARE(first->time, second->time);
    if (first->stream != second->stream)
        return COMPARE(first->stream, second->stream);
    return COMPARE((uint64_t)first->sequence << 32 | first->index,
                   (uint64_t)second->sequence << 32 | second->index);
}

/* Blocks of one thread and time have no order of their own. */
static inline int compare_by_thread(const void *a, const void *b)
{
    const struct event *first = a, *second = b;

    return first->thread != second->thread ? COMPARE(first->thread, second->thread)
           : first->time != second->time   ? COMPARE(first->time, second->time)
           : first->code != second->code   ? COMPARE(first->code, second->code)
           : first->type != second->type   ? COMPARE(first->type, second->type)
                                         : memcmp(first->words, second->words, sizeof first->words);
}

/* Frees both. */
static inline void assert_same_events(events_t got, events_t wanted)
{
    vec_sort(&got, compare_by_thread);
    vec_sort(&wanted, compare_by_thread);
    for (size_t i = 0; i < MIN(got.count, wanted.count); i++) {
        const struct event *one = &got.items[i], *other = &wanted.items[i];

        if (compare_by_thread(one, other) || one->count != other->count ||
            strcmp(one->text, other->text) != 0)
            fail_msg("event %zu is code %u, type %u at %lld in thread %u; not %u, %u at %lld in %u",
                     i, one->code, one->type, (long long)one->time, one->thread, other->code,
                     other->type, (long long)other->time, other->thread);
    }
    assert_int_equal(got.count, wanted.count);
    free(got.items);
    free(wanted.items);
}

#endif
