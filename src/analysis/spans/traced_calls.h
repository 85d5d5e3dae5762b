/* Decodes one tracer's events into calls, each with the fields of its begin and its end by number.
 * Fields are found by name once for each definition. One of the wrong type counts as absent. */
#ifndef ANALYSIS_SPANS_TRACED_CALLS_H
#define ANALYSIS_SPANS_TRACED_CALLS_H

#include "format/pthread_events.h"
#include "read/trace_set.h"

#define CALL_FIELDS_MAX 32

/* An open call, one that has just ended, or an instant event. */
struct traced_call {
    const struct definition *definition; /* of its begin, if it has one */
    int64_t start;
    uint32_t stack;
    uint32_t known; /* a bit for each field that it has */
    bool has_begin;
    uintptr_t own[2];                     /* the caller's; 0 at first */
    litl_value_t values[CALL_FIELDS_MAX]; /* a text lasts only as long as its event */
};

/* One thread's open calls, which nest. A zeroed one is empty; free its `items`. */
typedef VEC(struct traced_call) call_stack_t;

/* Where a definition's fields go. */
struct field_map {
    const struct definition *definition;
    uint32_t known, count;
    struct field_move {
        uint8_t from, to;
    } moves[CALL_FIELDS_MAX];
};

/* Set the first three members of a zeroed one. */
struct call_decoder {
    const char *(*field_name)(unsigned field);
    unsigned field_count;
    uint32_t text_fields;    /* a bit for each that is a string; the others are whole numbers */
    struct table field_maps; /* by definition */
    const struct field_map *recent[256]; /* a cache of that */
};

/* The definition of an event that is known to be a tracer's. */
static inline const struct definition *module_definition(const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);

    if (!definition)
        __builtin_unreachable();
    return definition;
}

/* These two are for call_decode. The second gives null when out of memory. */
static inline const struct field_map **call_decoder_slot(struct call_decoder *decoder,
                                                         const struct definition *definition)
{
    return &decoder->recent[(uint64_t)(uintptr_t)definition * 0x9e3779b97f4a7c15u >> 56];
}

const struct field_map *call_decoder_find(struct call_decoder *decoder,
                                          const struct definition *definition);

/* Takes a thread's next event of that tracer. The call is valid until the stack's next use. Null
 * when out of memory. */
ALWAYS_INLINE struct traced_call *call_decode(struct call_decoder *decoder, call_stack_t *stack,
                                              const litl_event_t *event)
{
    const struct definition *definition = module_definition(event);
    const struct field_map *map = *call_decoder_slot(decoder, definition);

    if ((unlikely(!map || map->definition != definition) &&
         !(map = call_decoder_find(decoder, definition))) ||
        !vec_reserve(stack, stack->count + 1))
        return NULL;
    struct traced_call *call = stack->items + stack->count;
    if (event->kind == LITL_KIND_END && stack->count &&
        call[-1].definition->name == definition->name) {
        stack->count--;
        call--;
        call->known &= ~decoder->text_fields;
    } else {
        call->definition = definition;
        call->start = event->time;
        call->stack = event->stack;
        call->known = 0;
        call->own[0] = call->own[1] = 0;
        stack->count += call->has_begin = event->kind == LITL_KIND_BEGIN;
    }
    call->known |= map->known;
    const litl_value_t *values = event->values;
    for (const struct field_move *move = map->moves, *end = move + map->count; move < end; move++)
        call->values[move->to] = values[move->from];
    return call;
}

void call_decoder_free(struct call_decoder *decoder);

static inline bool call_has(const struct traced_call *call, unsigned field)
{
    return call->known >> field & 1;
}

static inline int64_t call_number(const struct traced_call *call, unsigned field, int64_t otherwise)
{
    return call_has(call, field) ? call->values[field].i : otherwise;
}

/* Empty unless the latest event has it. */
static inline const char *call_text(const struct traced_call *call, unsigned field)
{
    return call_has(call, field) ? call->values[field].s : "";
}

/* Null if none is open. */
static inline struct traced_call *call_innermost(const call_stack_t *stack)
{
    return stack->count ? &stack->items[stack->count - 1] : NULL;
}

#endif
