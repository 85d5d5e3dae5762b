/* Writes the parts of an event as text. */
#include "read/event_text.h"

#include "format/record.h"

const char *describe_kind(litl_kind_t kind)
{
    static const char *const names[] = {
        "unknown", "event",   "begin", "end",        "counter",       "regular",  "raw",   "packed",
        "alloc",   "realloc", "free",  "region_add", "region_remove", "free_all", "flush", "lost"};

    return names[(size_t)kind < COUNT_OF(names) ? kind : LITL_KIND_UNKNOWN];
}

size_t event_text_size(const litl_event_t *event)
{
    return event->data_size -
           (event->data_size && !((const char *)event->data)[event->data_size - 1]);
}

bool event_is_unfilled(const litl_event_t *event)
{
    if (likely(!(event->flags & LITL_UNCONFIRMED)))
        return false;
    if (event->kind == LITL_KIND_REGULAR)
        return record_fill((const uint8_t *)event->values, 8 * (size_t)event->field_count) ==
               RECORD_UNFILLED;
    return record_fill(event->data, event->data_size) == RECORD_UNFILLED;
}

static void describe_range(struct out *out, const litl_event_t *event)
{
    if (event->kind == LITL_KIND_REALLOC) {
        out_char(out, ' ');
        out_hex(out, event->old_address);
        out_text(out, " ->");
    }
    out_char(out, ' ');
    if (!event->address && event_has_size(event)) {
        out_text(out, event->size ? "failed" : "null");
    } else {
        out_hex(out, event->address);
        if (!event_has_size(event))
            return;
        out_char(out, '-');
        out_hex(out, event->address + event->size);
    }
    out_char(out, ' ');
    describe_size(out, event->size);
}

void describe_value(struct out *out, litl_field_type_t type, litl_value_t value)
{
    if (type == LITL_FIELD_INT)
        out_int(out, value.i);
    else if (type == LITL_FIELD_UINT)
        out_uint(out, value.u);
    else if (type == LITL_FIELD_DOUBLE)
        describe_double(out, value.d);
    else if (type == LITL_FIELD_POINTER)
        out_hex(out, value.u);
    else
        describe_quoted(out, value.s, strlen(value.s));
}

void describe_details(struct out *out, const litl_event_t *event, bool with_range)
{
    if (with_range && event_has_address(event))
        describe_range(out, event);
    if (event->old_size) {
        out_text(out, " old_size=");
        out_uint(out, event->old_size);
    }
    if (event->type_name) {
        out_text(out, " type=");
        describe_quoted(out, event->type_name, strlen(event->type_name));
    }
    for (uint32_t i = 0; i < event->field_count; i++) {
        describe_label(out, &event->fields[i]);
        describe_value(out, event->fields[i].type, event->values[i]);
    }
    if (event->kind == LITL_KIND_RAW) {
        out_text(out, " text=");
        describe_quoted(out, event->data, event_text_size(event));
    } else if (event->data_size) {
        out_text(out, " data=");
        describe_hex_bytes(out, event->data, event->data_size);
    }
    if (event->flags & LITL_POINTER_FREE)
        out_text(out, " pointer_free=true");
    if (event->flags & (LITL_CARRIED | LITL_EARLIER))
        out_text(out, event->flags & LITL_CARRIED ? " carried=true" : " earlier=true");
    if (event->flags & LITL_UNCONFIRMED)
        out_text(out, " unconfirmed=true");
}

uint32_t describe_as_raw(struct out *out, const litl_event_t *event)
{
    const uint32_t first_code = 0xffffff00u;

    out_text(out, describe_kind(event->kind));
    out_char(out, ' ');
    describe_name(out, event->name);
    describe_details(out, event, true);
    out_char(out, '\0');
    return first_code + event->kind;
}
