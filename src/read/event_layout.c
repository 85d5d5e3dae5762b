/* Matches shapes with their definitions. One that fits none reads as unknown, never as wrong. */
#include "read/event_layout.h"

#include "format/meta.h"
#include "format/record.h"

#define FIELD(number)                \
    {                                \
        "p" #number, LITL_FIELD_UINT \
    }
const litl_field_t layout_numbered_fields[LITL_MAX_FIELDS] = {
    FIELD(1), FIELD(2),  FIELD(3),  FIELD(4),  FIELD(5),  FIELD(6),  FIELD(7),  FIELD(8),
    FIELD(9), FIELD(10), FIELD(11), FIELD(12), FIELD(13), FIELD(14), FIELD(15), FIELD(16)};

static const char *name_of(const struct process *process, uint64_t id, unsigned kind)
{
    const struct definition *definition = table_get(&process->definitions, id);

    return definition && definition->kind == kind ? definition->name : "unknown";
}

static bool prepare_named(struct event_layout *layout, const struct shape *shape,
                          const struct process *process)
{
    const struct definition *definition = table_get(&process->definitions, shape->code);
    bool has_text = false;

    if (!definition || definition->kind < LITL_KIND_EVENT || definition->kind > LITL_KIND_COUNTER ||
        (shape->bytes != 8 * definition->field_count &&
         shape->bytes != 8 * definition->field_count + 8))
        return false;
    for (uint32_t i = 0; i < definition->field_count; i++)
        has_text |=
            definition->fields[i].type == LITL_FIELD_STRING && !(definition->text_ids >> i & 1);
    if (has_text != shape->has_tail)
        return false;
    layout->text_ids = definition->text_ids;
    layout->style = has_text || layout->text_ids                 ? LAYOUT_NAMED
                    : shape->bytes > 8 * definition->field_count ? LAYOUT_CALL
                                                                 : LAYOUT_VALUES;
    layout->event.kind = (litl_kind_t)definition->kind;
    layout->event.flags |= definition->tracer ? LITL_FROM_MODULE : 0;
    layout->event.name = definition->name;
    layout->event.field_count = definition->field_count;
    layout->event.fields = definition->fields;
    return true;
}

static bool prepare_known(struct event_layout *layout, const struct shape *shape,
                          const struct process *process)
{
    unsigned type = shape->type & ~RECORD_UNCONFIRMED;
    litl_event_t *event = &layout->event;

    if (type == RECORD_NAMED || type == RECORD_NAMED_TEXT)
        return prepare_named(layout, shape, process);
    if ((type == RECORD_RAW || type == RECORD_PACKED) && !(shape->has_tail && shape->bytes)) {
        layout->style = shape->has_tail ? LAYOUT_TAIL : LAYOUT_BYTES;
        event->kind = type == RECORD_RAW ? LITL_KIND_RAW : LITL_KIND_PACKED;
        event->code = shape->code;
        event->data_size = shape->bytes;
        return true;
    }
    if (shape->has_tail || shape->bytes % 8)
        return false;
    if (type == RECORD_REGULAR && shape->stride <= LITL_MAX_FIELDS) {
        layout->style = LAYOUT_VALUES;
        event->kind = LITL_KIND_REGULAR;
        event->code = shape->code;
        event->field_count = shape->stride;
        event->fields = layout_numbered_fields;
        return true;
    }
    if (type < RECORD_ALLOC || type > RECORD_FREE_ALL)
        return false;
    layout->style = type == RECORD_ALLOC && shape->stride == HEAP_STACK + 1    ? LAYOUT_ALLOC
                    : type == RECORD_FREE && shape->stride == HEAP_ADDRESS + 1 ? LAYOUT_FREE
                                                                               : LAYOUT_HEAP;
    event->flags = 0;
    event->kind = (litl_kind_t)(LITL_KIND_ALLOC + (type - RECORD_ALLOC));
    event->name = name_of(process, shape->code, DEFINES_HEAP);
    return true;
}

void layout_prepare(struct event_layout *layout, const struct shape *shape,
                    const struct thread *thread, struct layout_scratch *scratch)
{
    layout->scratch = scratch;
    layout->event = (litl_event_t){.thread = &thread->info,
                                   .flags = shape->type & RECORD_UNCONFIRMED ? LITL_UNCONFIRMED : 0,
                                   .name = ""};
    if (prepare_known(layout, shape, thread->process))
        return;
    layout->style = LAYOUT_OPAQUE;
    layout->event.field_count = MIN(shape->stride - shape->has_tail, LITL_MAX_FIELDS);
    layout->event.fields = layout_numbered_fields;
}

static void take_tail(struct event_layout *layout, struct shape *shape, const uint64_t *row)
{
    layout->event.data = shape->tails;
    layout->event.data_size = (size_t)row[shape->stride - 1];
    shape->tails += layout->event.data_size;
}

static void fill_named(struct event_layout *layout, struct shape *shape, const uint64_t *row)
{
    const char *text = (const char *)shape->tails,
               *end = text + (shape->has_tail ? row[shape->stride - 1] : 0);
    litl_value_t *values = layout->scratch->values;

    shape->tails = (const uint8_t *)end;
    for (uint32_t i = 0; i < layout->event.field_count; i++) {
        values[i].u = row[i];
        if (layout->event.fields[i].type != LITL_FIELD_STRING)
            continue;
        if (layout->text_ids >> i & 1) {
            const struct thread *thread = (const struct thread *)layout->event.thread;

            values[i].s = name_of(thread->process, row[i], DEFINES_TEXT);
            continue;
        }
        const char *zero = memchr(text, 0, (size_t)(end - text));
        values[i].s = zero ? text : "";
        text = zero ? zero + 1 : end;
    }
    layout->event.values = values;
    if (shape->bytes > 8 * layout->event.field_count)
        layout->event.stack = (uint32_t)row[layout->event.field_count];
}

static void fill_heap(struct event_layout *layout, const struct shape *shape, const uint64_t *row)
{
    litl_event_t *event = &layout->event;
    size_t count = shape->stride;

    if (event->kind == LITL_KIND_REALLOC && count) {
        event->old_address = *row++;
        count--;
    }
    event->address = count > HEAP_ADDRESS ? row[HEAP_ADDRESS] : 0;
    event->size = count > HEAP_SIZE ? row[HEAP_SIZE] : 0;
    event->stack = count > HEAP_STACK ? (uint32_t)row[HEAP_STACK] : 0;
    if (event->kind == LITL_KIND_ALLOC || event->kind == LITL_KIND_REALLOC)
        event->usable_size = count > HEAP_USABLE ? row[HEAP_USABLE] : heap_usual_size(event->size);
    event->flags = (event->flags & ~LITL_POINTER_FREE) |
                   (count > HEAP_FLAGS ? (unsigned)row[HEAP_FLAGS] & LITL_POINTER_FREE : 0);
    event->old_size = count > HEAP_OLD_SIZE ? row[HEAP_OLD_SIZE] : 0;
    const struct process *process = ((const struct thread *)event->thread)->process;
    event->type_name =
        count > HEAP_TYPE && row[HEAP_TYPE] ? name_of(process, row[HEAP_TYPE], DEFINES_TYPE) : NULL;
}

void layout_fill_rest(struct event_layout *layout, struct shape *shape, const uint64_t *row)
{
    if (layout->style == LAYOUT_HEAP) {
        fill_heap(layout, shape, row);
    } else if (layout->style == LAYOUT_NAMED) {
        fill_named(layout, shape, row);
    } else if (layout->style == LAYOUT_BYTES) {
        for (size_t i = 0; i < shape->stride; i++)
            store64(&layout->scratch->values[i], row[i]);
        layout->event.data = layout->scratch->values;
    } else {
        if (layout->style == LAYOUT_OPAQUE)
            layout->event.values = (const litl_value_t *)row;
        if (shape->has_tail)
            take_tail(layout, shape, row);
    }
}
