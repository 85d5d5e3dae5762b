/* One JSON object for each event. Addresses are strings: many parsers round large numbers. */

#include "output/print/print.h"
#include "output/print/stack.h"

static void put_name(struct out *out, const char *name)
{
    describe_json(out, name, strlen(name));
}

static void put_address(struct out *out, const char *key, uint64_t address)
{
    out_text(out, key);
    out_char(out, '"');
    out_hex(out, address);
    out_char(out, '"');
}

static void put_if_known(struct out *out, const char *key, int64_t number)
{
    out_text(out, key);
    if (number >= 0)
        out_int(out, number);
    else
        out_text(out, "null");
}

static void put_fields(struct out *out, const litl_event_t *event)
{
    out_text(out, ",\"fields\":{");
    for (uint32_t i = 0; i < event->field_count; i++) {
        if (i)
            out_char(out, ',');
        put_name(out, event->fields[i].name);
        out_char(out, ':');
        describe_json_value(out, event->fields[i].type, event->values[i]);
    }
    out_char(out, '}');
}

static void put_unless_zero(struct out *out, const char *key, uint64_t number)
{
    if (number) {
        out_text(out, key);
        out_uint(out, number);
    }
}

static void put_unless_empty(struct out *out, const char *key, const char *name)
{
    if (*name) {
        out_text(out, key);
        put_name(out, name);
    }
}

static void put_stack(struct out *out, const litl_event_t *event)
{
    struct stack_cursor cursor;

    if (!stack_begin(&cursor, event))
        return;
    out_text(out, ",\"stack\":[");
    for (const char *start = "{"; stack_next(&cursor); start = ",{") {
        out_text(out, start);
        put_address(out, "\"address\":", cursor.frame->public.address);
        put_unless_empty(out, ",\"module\":", cursor.frame->public.path);
        if (*cursor.frame->public.path)
            put_address(out, ",\"offset\":", cursor.frame->public.offset);
        put_unless_empty(out, ",\"function\":", cursor.item.function);
        put_unless_empty(out, ",\"file\":", cursor.item.file);
        put_unless_zero(out, ",\"line\":", cursor.item.line);
        out_text(out, cursor.is_inlined ? ",\"inlined\":true}" : "}");
    }
    out_text(out, cursor.is_cut ? "],\"stack_cut\":true" : "]");
}

static void put_heap(struct out *out, const litl_event_t *event)
{
    if (event_has_address(event))
        put_address(out, ",\"address\":", event->address);
    if (event_has_size(event)) {
        out_text(out, ",\"size\":");
        out_uint(out, event->size);
    }
    if (event->kind == LITL_KIND_REALLOC)
        put_address(out, ",\"old_address\":", event->old_address);
    put_unless_zero(out, ",\"old_size\":", event->old_size);
    put_unless_zero(out, ",\"usable_size\":", event->usable_size);
    if (event_weight(event) != 1) {
        out_text(out, ",\"weight\":");
        describe_double(out, event_weight(event));
    }
    if (event->type_name) {
        out_text(out, ",\"type\":");
        put_name(out, event->type_name);
    }
    if (event->flags & LITL_POINTER_FREE)
        out_text(out, ",\"pointer_free\":true");
}

static void put_row(struct out *out, const litl_event_t *event, void *context)
{
    (void)context;
    out_text(out, "{\"time_ns\":");
    out_int(out, event->time);
    put_if_known(out, ",\"rank\":", event->thread->process->rank);
    put_if_known(out, ",\"pid\":", event->thread->process->pid);
    out_text(out, ",\"tid\":");
    out_uint(out, event->thread->tid);
    out_text(out, ",\"kind\":\"");
    out_text(out, describe_kind(event->kind));
    put_if_known(out, "\",\"code\":", event_had_code(event) ? (int64_t)event->code : -1);
    out_text(out, ",\"name\":");
    put_name(out, event->name);
    if (event->fields)
        put_fields(out, event);
    if (event_is_heap(event))
        put_heap(out, event);
    if (event->kind == LITL_KIND_RAW) {
        out_text(out, ",\"text\":");
        describe_json(out, event->data, event_text_size(event));
    }
    if (event->data) {
        out_text(out, ",\"data\":\"");
        describe_hex_bytes(out, event->data,
                           event->kind == LITL_KIND_RAW ? event_text_size(event)
                                                        : event->data_size);
        out_char(out, '"');
    }
    if (event->flags & LITL_UNCONFIRMED)
        out_text(out, ",\"unconfirmed\":true");
    put_stack(out, event);
    out_text(out, "}\n");
}

bool print_jsonl(struct input *input, struct filter *filter, struct out *out)
{
    return print_rows(input, filter, out, put_row, NULL);
}
