/* Records a span's events. Each set of fields has a definition of its own. */
#include "config.h"

#include "preload/io/span.h"

#include "format/meta.h"

#define ID_BITS 21

static __attribute__((noinline)) litl_id_t define(const struct io_span *span, litl_kind_t kind)
{
    litl_field_t fields[IO_FIELD_LIMIT];
    struct event_type type = {span->name, fields, 0, kind, TRACER_IO, (uint8_t)span->operation, 0};

    for (enum io_field field = 0; field < IO_FIELD_LIMIT; field++) {
        bool is_path = field == IO_FIELD_PATH || field == IO_FIELD_TO_PATH;
        int how = is_path                  ? FIELD_TEXT_ID
                  : field == IO_FIELD_NAME ? LITL_FIELD_STRING
                                           : LITL_FIELD_INT;

        if (span->fields >> field & 1)
            fields[type.field_count++] =
                (litl_field_t){io_field_name(field), (litl_field_type_t)how};
    }
    return event_id(&type);
}

/* The low bits of a name's address tell it from the others in this library. */
ALWAYS_INLINE litl_id_t id_of(const struct io_span *span, litl_kind_t kind)
{
    static _Atomic uint64_t known[512];
    uint64_t call =
        (uint64_t)(uintptr_t)span->name << 6 | span->operation << 1 | (kind == LITL_KIND_END);
    uint64_t key = (call << IO_FIELD_LIMIT | span->fields) << ID_BITS;
    _Atomic uint64_t *slot = &known[(key >> ID_BITS) * 0x9e3779b97f4a7c15u >> 55];
    uint64_t id = atomic_load_explicit(slot, memory_order_acquire) ^ key;

    if (unlikely(id >> ID_BITS) && (id = define(span, kind)))
        *slot = key | id;
    return (litl_id_t)id;
}

ALWAYS_INLINE void put(struct io_span *span, litl_kind_t kind, uint32_t site)
{
    litl_id_t id = id_of(span, kind);
    litl_value_t values[IO_FIELD_LIMIT + 1];
    size_t count = 0;

    for (unsigned left = span->fields; left; left &= left - 1)
        values[count++].u = span->values[__builtin_ctz(left)];
    span->record = NULL;
    if (unlikely(id && span->fields & 1u << IO_FIELD_NAME)) {
        values[0].s = span->given;
        recorder.put_text(id, values, site);
    } else {
        values[count].u = site;
        span->record = event_put_id(id, (const uint64_t *)values, count + (site != STACK_NONE));
    }
    span->fields = 0;
    span->is_open = kind == LITL_KIND_BEGIN;
}

static void leave_by_jump(struct open_call *call)
{
    struct io_span *span = (struct io_span *)call;

    span->name = call->type;
    span->fields = 0;
    io_set(span, IO_FIELD_ERROR, IO_LEFT_EARLY);
    io_end(span);
    if (call->held && call->held == span->locked) {
        span->locked = NULL;
        funlockfile(call->held);
    }
}

void io_begin(struct io_span *span)
{
    put(span, LITL_KIND_BEGIN, event_site(&span->caller));
    open_call_push(&span->open, leave_by_jump, span->name, span->locked);
}

void io_end(struct io_span *span)
{
    put(span, LITL_KIND_END, STACK_NONE);
    open_call_pop(&span->open);
}

void io_end_status(struct io_span *span, bool has_failed)
{
    if (!span->is_open)
        return;
    if (has_failed)
        io_set(span, IO_FIELD_ERROR, errno);
    io_end(span);
}
