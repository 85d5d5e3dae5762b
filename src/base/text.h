/* Texts and figures in words. Users' text is escaped, so it stays one line of valid UTF-8. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/out.h"

/* The length of the well-formed UTF-8 character of two bytes or more at `text`, or 0. */
size_t describe_utf8(const uint8_t *text, size_t size);

/* Backslash escapes for backslashes, control bytes and broken UTF-8, and for quotes if `quoted`. */
void describe_text(struct out *out, const char *text, size_t size, bool quoted);

/* The same escapes as describe_text, between double quotes. */
void describe_quoted(struct out *out, const char *text, size_t size);

/* As a bare word if it is one, and in quotes if not. */
void describe_name(struct out *out, const char *name);

/* The fewest digits that read back as the same value, and never as an integer. */
void describe_double(struct out *out, double value);

void describe_hex_bytes(struct out *out, const void *data, size_t size);

/* 48 B, 1.5 KiB, 3.0 MiB. */
void describe_size(struct out *out, uint64_t bytes);

/* 1.500 us, 20.000 ms, 3.000 s. */
void describe_duration(struct out *out, uint64_t nanoseconds);

#endif
