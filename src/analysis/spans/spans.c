/* The open spans are a linked list, since any of them may end next. */
#include "config.h"

#include "analysis/spans/spans.h"

#include <stdlib.h>

static struct open_span *at(const struct spans *spans, uint32_t place)
{
    return &spans->pool.items[place - 1];
}

static uint32_t get_latest(const struct spans *spans, const void *name)
{
    uintptr_t known = (uintptr_t)table_get(&spans->latest, (uintptr_t)name);

    return known ? (uint32_t)(known - 1) : 0;
}

static bool set_latest(struct spans *spans, const void *name, uint32_t place)
{
    return table_put(&spans->latest, (uintptr_t)name, (void *)((uintptr_t)place + 1));
}

ALWAYS_INLINE struct open_span *open_at(struct spans *spans, const void *name, uint32_t place)
{
    struct open_span *span = at(spans, place);

    *span = (struct open_span){name, spans->begun++, .below = spans->top};
    if (spans->top)
        at(spans, spans->top)->above = place;
    spans->top = place;
    return span;
}

static __attribute__((noinline)) struct open_span *open_in_new_slot(struct spans *spans,
                                                                    const void *name)
{
    if (spans->pool.count == INT32_MAX || !vec_reserve(&spans->pool, spans->pool.count + 1))
        return NULL;
    return open_at(spans, name, (uint32_t)++spans->pool.count);
}

struct open_span *spans_begin(struct spans *spans, const void *name)
{
    uint32_t place = spans->spare;

    if (unlikely(!place))
        return open_in_new_slot(spans, name);
    spans->spare = at(spans, place)->below;
    return open_at(spans, name, place);
}

ALWAYS_INLINE struct open_span *close_at(struct spans *spans, uint32_t place)
{
    struct open_span *span = at(spans, place);

    *(span->above ? &at(spans, span->above)->below : &spans->top) = span->below;
    if (span->below)
        at(spans, span->below)->above = span->above;
    span->below = spans->spare;
    spans->spare = place;
    return span;
}

/* Spans go into the table only when an end needs it, so those that are not in it are on top. */
static __attribute__((noinline)) bool end_by_table(struct spans *spans, const void *name,
                                                   const struct open_span **ended)
{
    uint32_t first = 0, place;

    *ended = NULL;
    for (place = spans->top; place && !at(spans, place)->is_in_table;
         place = at(spans, place)->below)
        first = place;
    for (place = first; place; place = at(spans, place)->above) {
        struct open_span *span = at(spans, place);

        span->namesake = get_latest(spans, span->name);
        if (!(span->is_in_table = set_latest(spans, span->name, place)))
            return false;
    }
    if (!(place = get_latest(spans, name)))
        return true;
    if (!set_latest(spans, name, at(spans, place)->namesake))
        return false;
    *ended = close_at(spans, place);
    return true;
}

bool spans_end(struct spans *spans, const void *name, const struct open_span **ended)
{
    const struct open_span *top = spans_innermost(spans);

    if (unlikely(!top || top->name != name || top->is_in_table))
        return end_by_table(spans, name, ended);
    *ended = close_at(spans, spans->top);
    return true;
}

bool spans_unshare(struct spans *spans)
{
    const struct spans shared = *spans;

    *spans = (struct spans){.top = shared.top, .spare = shared.spare, .begun = shared.begun};
    bool has_memory = true;
    VEC_FOR_EACH (span, &shared.pool)
        has_memory = has_memory && vec_push(&spans->pool, span);
    for (size_t i = 0; has_memory && i < shared.latest.capacity; i++)
        has_memory =
            !shared.latest.slots[i].value ||
            table_put(&spans->latest, shared.latest.slots[i].key, shared.latest.slots[i].value);
    if (!has_memory)
        spans_free(spans);
    return has_memory;
}

bool spans_end_this(struct spans *spans, const struct open_span *span)
{
    uint32_t place = (uint32_t)spans_slot(spans, span) + 1;
    uint32_t later = span->is_in_table ? get_latest(spans, span->name) : 0;

    if (later == place && !set_latest(spans, span->name, span->namesake))
        return false;
    for (; later && later != place; later = at(spans, later)->namesake)
        if (at(spans, later)->namesake == place) {
            at(spans, later)->namesake = span->namesake;
            break;
        }
    close_at(spans, place);
    return true;
}

void spans_free(struct spans *spans)
{
    table_free(&spans->latest, NULL);
    free(spans->pool.items);
    *spans = (struct spans){0};
}
