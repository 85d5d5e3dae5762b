/* Escapes texts, and gives figures their units. */
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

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
        if (likely(*at >= ' ' && *at < 0x7f && *at != '\\' && *at != '"')) {
            out_char(out, (char)*at++);
            continue;
        }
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

void describe_quoted(struct out *out, const char *text, size_t size)
{
    out_char(out, '"');
    describe_text(out, text, size, true);
    out_char(out, '"');
}

void describe_name(struct out *out, const char *name)
{
    const size_t most = 256;
    char *to = out_room(out, most);
    size_t size = 0;

    for (char letter; (letter = name[size]) > ' ' && letter < 0x7f && letter != '"' &&
                      letter != '=' && letter != '\\';)
        to[size++ % most] = letter;
    if (!size || name[size])
        describe_quoted(out, name, strlen(name));
    else if (size <= most)
        out->at += size;
    else
        out_bytes(out, name, size);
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
