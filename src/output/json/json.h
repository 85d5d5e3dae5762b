/* The JSON writer. It places the commas, and escapes users' text into valid UTF-8.
 *
 * `key` is a short name of our own, which needs no escapes. It is null for an element of a list,
 * for the outermost value, and after json_user_key. A failure to write stays in `out`. */
#ifndef OUTPUT_JSON_JSON_H
#define OUTPUT_JSON_JSON_H

#include "base/text.h"
#include "litl_reader.h"

/* Set `out` in a zeroed one. */
struct json {
    struct out *out;
    bool needs_comma;
    uint64_t repaired; /* strings in which U+FFFD stands for broken UTF-8 */
};

/* Writes the comma and the key, which for a literal is a few stores. Gives a place for `room` bytes
 * of the value, as out_room does. */
ALWAYS_INLINE char *json_room(struct json *json, const char *key, size_t room)
{
    size_t size = key ? strlen(key) : 0;
    bool needs_comma = json->needs_comma;
    char *to = out_room(json->out, size + 4 + room);

    json->needs_comma = true;
    *to = ',';
    to += needs_comma;
    if (!key)
        return to;
    *to = '"';
    to = stpcpy(to + 1, key);
    *to++ = '"';
    *to++ = ':';
    return to;
}

/* Starts a value, which the caller then writes to `out`. */
ALWAYS_INLINE void json_key(struct json *json, const char *key)
{
    json->out->at = json_room(json, key, 0);
}

/* For the functions below. They give false if they had to repair a text. */
bool json_put_string(struct out *out, const char *text, size_t size);
bool json_put_field(struct out *out, litl_field_type_t type, litl_value_t value);

/* `bracket` is the opening or the closing one, of an object or a list. */
ALWAYS_INLINE void json_open(struct json *json, const char *key, char bracket)
{
    char *to = json_room(json, key, 1);

    *to = bracket;
    json->out->at = to + 1;
    json->needs_comma = false;
}

ALWAYS_INLINE void json_close(struct json *json, char bracket)
{
    out_char(json->out, bracket);
    json->needs_comma = true;
}

/* Puts the next element of a list on a line of its own. */
ALWAYS_INLINE void json_new_line(struct json *json)
{
    json_open(json, NULL, '\n');
}

ALWAYS_INLINE void json_bytes(struct json *json, const char *key, const char *text, size_t size)
{
    json_key(json, key);
    json->repaired += !json_put_string(json->out, text, size);
}

ALWAYS_INLINE void json_string(struct json *json, const char *key, const char *text)
{
    json_bytes(json, key, text, strlen(text));
}

/* A short string of our own, which needs no escapes. */
ALWAYS_INLINE void json_word(struct json *json, const char *key, const char *word)
{
    size_t size = strlen(word);
    char *to = json_room(json, key, size + 2);

    *to = '"';
    to = __builtin_mempcpy(to + 1, word, size);
    *to = '"';
    json->out->at = to + 1;
}

ALWAYS_INLINE void json_user_key(struct json *json, const char *text)
{
    json_string(json, NULL, text);
    out_char(json->out, ':');
    json->needs_comma = false;
}

ALWAYS_INLINE void json_uint(struct json *json, const char *key, uint64_t number)
{
    json->out->at = put_uint(json_room(json, key, PUT_MAX), number);
}

ALWAYS_INLINE void json_int(struct json *json, const char *key, int64_t number)
{
    char *to = json_room(json, key, 1 + PUT_MAX);

    *to = '-';
    json->out->at =
        number < 0 ? put_uint(to + 1, 0 - (uint64_t)number) : put_uint(to, (uint64_t)number);
}

/* `word` is true, false or null. */
ALWAYS_INLINE void json_literal(struct json *json, const char *key, const char *word)
{
    json->out->at = stpcpy(json_room(json, key, strlen(word) + 1), word);
}

/* Addresses are strings, since many parsers round large numbers. So are doubles that are not
 * finite. */
ALWAYS_INLINE void json_field(struct json *json, const char *key, litl_field_type_t type,
                              litl_value_t value)
{
    json_key(json, key);
    json->repaired += !json_put_field(json->out, type, value);
}

ALWAYS_INLINE void json_double(struct json *json, const char *key, double number)
{
    json_field(json, key, LITL_FIELD_DOUBLE, (litl_value_t){.d = number});
}

ALWAYS_INLINE void json_address(struct json *json, const char *key, uint64_t address)
{
    json_key(json, key);
    out_char(json->out, '"');
    out_hex(json->out, address);
    out_char(json->out, '"');
}

/* A number as a string, for a reader that would round it. */
void json_quoted_number(struct json *json, const char *key, litl_field_type_t type,
                        litl_value_t value);

/* A string of two digits for each byte. */
ALWAYS_INLINE void json_hex_bytes(struct json *json, const char *key, const void *data, size_t size)
{
    json_key(json, key);
    out_char(json->out, '"');
    describe_hex_bytes(json->out, data, size);
    out_char(json->out, '"');
}

#endif
