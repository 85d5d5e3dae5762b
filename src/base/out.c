/* Buffers output and formats numbers without printf. */
#include "config.h"

#include "base/out.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool out_init(struct out *out, int fd)
{
    size_t size = fd < 0 ? 2 * OUT_ROOM_MAX : 128 << 10;
    char *start = malloc(size);

    *out = (struct out){start, start, start ? start + size : NULL, .fd = fd};
    return start;
}

void out_free(struct out *out)
{
    free(out->start);
    *out = (struct out){.fd = -1};
}

int write_fully(int fd, const void *data, size_t size)
{
    for (const char *at = data; size;) {
        ssize_t done = write(fd, at, size);

        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return done ? -errno : -EIO;
        at += done;
        size -= (size_t)done;
    }
    return 0;
}

int copy_fully(int to, int from)
{
    char buffer[16 << 10];
    int result = 0;

    for (ssize_t size; !result && (size = read(from, buffer, sizeof buffer));)
        result = size > 0 ? write_fully(to, buffer, (size_t)size) : errno == EINTR ? 0 : -errno;
    return result;
}

int out_flush(struct out *out)
{
    size_t size = (size_t)(out->at - out->start);

    if (!out->error)
        out->error = -(out->encode ? out->encode(out->encoder, out->start, size)
                                   : write_fully(out->fd, out->start, size));
    out->at = out->start;
    return -out->error;
}

void out_make_room(struct out *out)
{
    if (out->fd >= 0 || out->error) {
        out_flush(out);
        return;
    }
    size_t used = (size_t)(out->at - out->start), size = 2 * (size_t)(out->end - out->start);
    char *start = realloc(out->start, size);
    if (start)
        *out = (struct out){start, start + used, start + size, .fd = -1};
    else
        *out = (struct out){out->start, out->start, out->end, .fd = -1, .error = ENOMEM};
}

void out_long_bytes(struct out *out, const void *data, size_t size)
{
    for (const char *from = data; size;) {
        size_t piece = MIN(size, OUT_ROOM_MAX);

        memcpy(out_room(out, piece), from, piece);
        out->at += piece;
        from += piece;
        size -= piece;
    }
}

/* Spreads a number below 10^8 over eight bytes, the leading digit in the lowest. */
static uint64_t eight_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x7f0000007fu;
    uint64_t twos = high | (fours - high * 100) << 16;

    high = (twos * 103 >> 10) & 0xf000f000f000fu;
    return high | (twos - high * 10) << 8;
}

#define ZEROS 0x3030303030303030u

/* The length is found apart from the digits, as all that follows has to wait for it. */
static char *put_leading(char *to, uint32_t number)
{
    static const uint32_t least[] = {0, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    unsigned guess = (32 - (unsigned)__builtin_clz(number | 1)) * 1233 >> 12; /* times log10(2) */
    unsigned length = guess + (number >= least[guess]);

    store64(to, (eight_digits(number) | ZEROS) >> 8 * (8 - length));
    return to + length;
}

char *put_eight_digits(char *to, uint32_t number)
{
    store64(to, eight_digits(number) | ZEROS);
    return to + 8;
}

char *put_uint(char *to, uint64_t number)
{
    const uint64_t group = 100000000;
    uint64_t high = number / group;

    if (!high)
        return put_leading(to, (uint32_t)number);
    if (high < group) {
        to = put_leading(to, (uint32_t)high);
    } else {
        to = put_leading(to, (uint32_t)(high / group));
        to = put_eight_digits(to, (uint32_t)(high % group));
    }
    return put_eight_digits(to, (uint32_t)(number % group));
}

/* Spreads the digits over eight bytes, the leading one in the lowest. */
static uint64_t eight_hex_digits(uint32_t number)
{
    uint64_t digits = (number | (uint64_t)number << 16) & 0xffff0000ffffu;

    digits = (digits | digits << 8) & 0xff00ff00ff00ffu;
    digits = __builtin_bswap64((digits | digits << 4) & 0x0f0f0f0f0f0f0f0fu);
    return digits + ZEROS + ((digits + 0x0606060606060606u) >> 4 & 0x0101010101010101u) * 39;
}

char *put_hex(char *to, uint64_t number)
{
    unsigned skipped = (unsigned)__builtin_clzll(number | 1) / 4;

    number <<= 4 * skipped;
    store64(to, eight_hex_digits((uint32_t)(number >> 32)));
    if (skipped < 8)
        store64(to + 8, eight_hex_digits((uint32_t)number));
    return to + 16 - skipped;
}

void out_uint(struct out *out, uint64_t number)
{
    out->at = put_uint(out_room(out, PUT_MAX), number);
}

void out_int(struct out *out, int64_t number)
{
    if (number < 0)
        out_char(out, '-');
    out_uint(out, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

void out_hex(struct out *out, uint64_t number)
{
    out_text(out, "0x");
    out->at = put_hex(out_room(out, PUT_MAX), number);
}

void out_format(struct out *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int size = vsnprintf(out_room(out, OUT_ROOM_MAX), OUT_ROOM_MAX, format, arguments);
    va_end(arguments);
    if (size > 0)
        out->at += MIN(size, OUT_ROOM_MAX - 1);
}

char *put_hex_bytes(char *to, const void *data, size_t size)
{
    for (const uint8_t *byte = data; size--; byte++) {
        *to++ = "0123456789abcdef"[*byte >> 4];
        *to++ = "0123456789abcdef"[*byte & 15];
    }
    return to;
}

void out_decimal(struct out *out, uint64_t number, uint64_t unit)
{
    char *point = put_uint(out_room(out, (size_t)2 * PUT_MAX), number / unit);

    out->at = put_uint(point, unit + number % unit);
    *point = '.';
}
