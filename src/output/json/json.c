/* Escapes strings for JSON, and writes the values that it has no form for. */
#include "config.h"

#include "output/json/json.h"

#include <math.h>

#include "read/event_text.h"

#define ESCAPE_MAX 6

static __attribute__((noinline)) bool put_escaped(struct out *out, const uint8_t *at,
                                                  const uint8_t *end)
{
    bool is_valid = true;

    for (size_t length; at < end; at += MAX(length, 1)) {
        char *to = out_room(out, ESCAPE_MAX);

        if (!(length = *at < 0x80 ? 1 : describe_utf8(at, (size_t)(end - at)))) {
            is_valid = false;
            to = mempcpy(to, "\\ufffd", ESCAPE_MAX);
        } else if (*at < ' ' || *at == 0x7f) {
            to = put_hex_bytes(mempcpy(to, "\\u00", 4), at, 1);
        } else {
            if (*at == '"' || *at == '\\')
                *to++ = '\\';
            for (size_t i = 0; i < length; i++)
                *to++ = (char)at[i];
        }
        out->at = to;
    }
    out_char(out, '"');
    return is_valid;
}

/* Most texts are short and need no escape, and so one test for room. */
bool json_put_string(struct out *out, const char *text, size_t size)
{
    size_t most = MIN(size, OUT_ROOM_MAX - 2), plain = 0;
    char *to = out_room(out, most + 2);

    *to++ = '"';
    for (uint8_t byte; plain < most && (byte = (uint8_t)text[plain]) >= ' ' && byte < 0x7f &&
                       byte != '"' && byte != '\\';)
        to[plain++] = (char)byte;
    to[plain] = '"';
    out->at = to + plain + (plain == size);
    return likely(plain == size) ||
           put_escaped(out, (const uint8_t *)text + plain, (const uint8_t *)text + size);
}

static __attribute__((noinline)) void put_quoted(struct out *out, litl_field_type_t type,
                                                 litl_value_t value)
{
    out_char(out, '"');
    if (type == LITL_FIELD_DOUBLE && !isfinite(value.d))
        out_text(out, isnan(value.d) ? "NaN" : value.d > 0 ? "Infinity" : "-Infinity");
    else
        describe_value(out, type, value);
    out_char(out, '"');
}

bool json_put_field(struct out *out, litl_field_type_t type, litl_value_t value)
{
    if (type == LITL_FIELD_STRING)
        return json_put_string(out, value.s, strlen(value.s));
    if (type == LITL_FIELD_POINTER || (type == LITL_FIELD_DOUBLE && !isfinite(value.d)))
        put_quoted(out, type, value);
    else
        describe_value(out, type, value);
    return true;
}

void json_quoted_number(struct json *json, const char *key, litl_field_type_t type,
                        litl_value_t value)
{
    json_key(json, key);
    put_quoted(json->out, type, value);
}
