/* Writes the parts of an event as text. */
#include "read/describe.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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

size_t describe_utf8(const uint8_t *text, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t point = text[0] & (0x7fu >> length);

    if (text[0] < 0xc2 || text[0] > 0xf4 || length > size)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    return point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)
               ? 0
               : length;
}

void describe_hex_bytes(struct out *out, const void *data, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = MIN(size - done, OUT_ROOM_MAX / 2);
        out->at = put_hex_bytes(out_room(out, 2 * piece), (const char *)data + done, piece);
    }
}

void describe_text(struct out *out, const char *text, size_t size, bool quoted)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + size;

    while (at < end) {
        size_t length = *at < 0x80 ? 1 : describe_utf8(at, (size_t)(end - at));
        bool is_control =
            *at < ' ' || *at == 0x7f || (length == 2 && at[0] == 0xc2 && at[1] < 0xa0);

        if (*at == '\n' || *at == '\t') {
            out_text(out, *at == '\n' ? "\\n" : "\\t");
        } else if (!length || is_control) {
            out_text(out, "\\x");
            describe_hex_bytes(out, at, length = 1);
        } else {
            if (*at == '\\' || (quoted && *at == '"'))
                out_char(out, '\\');
            out_bytes(out, at, length);
        }
        at += length;
    }
}

bool describe_json(struct out *out, const char *text, size_t size)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + size;
    bool is_valid = true;

    out_char(out, '"');
    while (at < end) {
        size_t length = *at < 0x80 ? 1 : describe_utf8(at, (size_t)(end - at));

        if (!length) {
            is_valid = false;
            out_text(out, "\\ufffd");
        } else if (*at < ' ' || *at == 0x7f) {
            out_text(out, "\\u00");
            describe_hex_bytes(out, at, 1);
        } else {
            if (*at == '"' || *at == '\\')
                out_char(out, '\\');
            out_bytes(out, at, length);
        }
        at += MAX(length, 1);
    }
    out_char(out, '"');
    return is_valid;
}

static void describe_quoted(struct out *out, const char *text, size_t size)
{
    out_char(out, '"');
    describe_text(out, text, size, true);
    out_char(out, '"');
}

void describe_name(struct out *out, const char *name)
{
    const char *end = name;

    while (*end > ' ' && *end < 0x7f && *end != '"' && *end != '=' && *end != '\\')
        end++;
    if (end > name && !*end)
        out_bytes(out, name, (size_t)(end - name));
    else
        describe_quoted(out, name, strlen(name));
}

void describe_double(struct out *out, double value)
{
    char text[40];

    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    out_text(out, text);
    if (!text[strspn(text, "-0123456789")])
        out_text(out, ".0");
}

void describe_size(struct out *out, uint64_t bytes)
{
    static const char *const units[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    double amount = (double)bytes / 1024;
    size_t unit = 0;

    if (bytes < 1024) {
        out_uint(out, bytes);
        out_text(out, " B");
        return;
    }
    for (; amount >= 1023.95; unit++)
        amount /= 1024;
    uint64_t tenths = (uint64_t)(amount * 10 + 0.5);
    out_uint(out, tenths / 10);
    out_char(out, '.');
    out_uint(out, tenths % 10);
    out_text(out, units[unit]);
}

void describe_duration(struct out *out, uint64_t nanoseconds)
{
    static const char *const units[] = {"us", "ms", "s"};
    double amount = (double)nanoseconds / 1000;
    size_t unit = 0;

    for (; amount >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    out_format(out, "%.3f %s", amount, units[unit]);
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

static void describe_value(struct out *out, litl_field_type_t type, litl_value_t value)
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
        out_char(out, ' ');
        describe_name(out, event->fields[i].name);
        out_char(out, '=');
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
    if (event->flags & LITL_UNCONFIRMED)
        out_text(out, " unconfirmed=true");
}

void describe_json_value(struct out *out, litl_field_type_t type, litl_value_t value)
{
    bool is_quoted =
        type == LITL_FIELD_POINTER || (type == LITL_FIELD_DOUBLE && !isfinite(value.d));

    if (type == LITL_FIELD_STRING) {
        describe_json(out, value.s, strlen(value.s));
        return;
    }
    if (is_quoted)
        out_char(out, '"');
    if (is_quoted && type == LITL_FIELD_DOUBLE)
        out_text(out, isnan(value.d) ? "NaN" : value.d > 0 ? "Infinity" : "-Infinity");
    else
        describe_value(out, type, value);
    if (is_quoted)
        out_char(out, '"');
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
