/* Decodes one tracer's events into calls, each with the fields of its begin and its end by number.
 * Fields are found by name once for each definition. One of the wrong type counts as absent. */
#ifndef ANALYSIS_SPANS_TRACED_CALLS_H
#define ANALYSIS_SPANS_TRACED_CALLS_H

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

/* Set the first three members of a zeroed one. */
struct call_decoder {
    const char *(*field_name)(unsigned field);
    unsigned field_count;
    uint32_t text_fields;    /* a bit for each that is a string; the others are whole numbers */
    struct table field_maps; /* by definition */
};

/* The definition of an event that is known to be a tracer's. */
static inline const struct definition *module_definition(const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);

    if (!definition)
        __builtin_unreachable();
    return definition;
}

/* Takes a thread's next event of that tracer. The call is valid until the stack's next use. Null
 * when out of memory. */
struct traced_call *call_decode(struct call_decoder *decoder, call_stack_t *stack,
                                const litl_event_t *event);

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
