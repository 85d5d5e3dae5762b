/* The output buffer: builds text in memory, or streams it to a descriptor. */
#ifndef BASE_OUT_H
#define BASE_OUT_H

#include <errno.h>
#include <stdbool.h>

#include "base/bytes.h"
#include "base/report.h"

/* After a failure, output is thrown away and `error` keeps the errno value. */
struct out {
    char *start, *at, *end;
    int fd; /* -1 to keep everything in memory */
    int error;

    /* If set, it takes the bytes on their way to `fd`. Returns 0 or a negative errno value. */
    int (*encode)(void *encoder, const void *data, size_t size);
    void *encoder;
};

/* The most that out_room may be asked for. */
#define OUT_ROOM_MAX 4096

bool out_init(struct out *out, int fd);
void out_free(struct out *out);

/* Writes what is buffered. Returns 0 or a negative errno value. */
int out_flush(struct out *out);

/* Makes a lack of memory elsewhere a failure of the output. Gives `has_memory`. */
static inline bool out_check(struct out *out, bool has_memory)
{
    if (unlikely(!has_memory))
        out->error = ENOMEM;
    return has_memory;
}

void out_make_room(struct out *out);

/* Gives a place for up to `size` bytes. Store the end of what was written there in `out->at`. */
static inline char *out_room(struct out *out, size_t size)
{
    if (unlikely((size_t)(out->end - out->at) < size))
        out_make_room(out);
    return out->at;
}

static inline void out_char(struct out *out, char letter)
{
    *out_room(out, 1) = letter;
    out->at++;
}

void out_long_bytes(struct out *out, const void *data, size_t size);

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
    if (unlikely((size_t)(out->end - out->at) < size)) {
        out_long_bytes(out, data, size);
        return;
    }
    memcpy(out->at, data, size);
    out->at += size;
}

static inline void out_text(struct out *out, const char *text)
{
    out_bytes(out, text, strlen(text));
}

void out_uint(struct out *out, uint64_t number);
void out_int(struct out *out, int64_t number);
void out_hex(struct out *out, uint64_t number);                    /* with 0x */
void out_decimal(struct out *out, uint64_t number, uint64_t unit); /* divided by a power of ten */
void out_format(struct out *out, const char *format, ...) PRINTF_LIKE(2);

/* These write into out_room's space, may use PUT_MAX bytes of it, and return the text's end. */
#define PUT_MAX 24
char *put_uint(char *to, uint64_t number);
char *put_eight_digits(char *to, uint32_t number); /* of a number below 10^8, with any zeros */
char *put_hex(char *to, uint64_t number);          /* without 0x */

/* Two digits for each byte. */
char *put_hex_bytes(char *to, const void *data, size_t size);

/* Writes all of it, through short and interrupted writes. Returns 0 or a negative errno value. */
int write_fully(int fd, const void *data, size_t size);

/* The same for all that is left to read. */
int copy_fully(int to, int from);

#endif
