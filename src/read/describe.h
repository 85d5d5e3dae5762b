/* Events in words. Users' text is escaped, so one event is always one line of valid UTF-8. */
#ifndef READ_DESCRIBE_H
#define READ_DESCRIBE_H

#include "base/out.h"

const char *describe_kind(litl_kind_t kind);

static inline bool event_has_code(const litl_event_t *event)
{
    return event->kind >= LITL_KIND_REGULAR && event->kind <= LITL_KIND_PACKED;
}

/* A flag of the events that a table of names has made from coded ones. */
#define EVENT_WAS_CODED 0x8000u

static inline bool event_had_code(const litl_event_t *event)
{
    return event_has_code(event) || event->flags & EVENT_WAS_CODED;
}

static inline bool event_is_heap(const litl_event_t *event)
{
    return event->kind >= LITL_KIND_ALLOC && event->kind <= LITL_KIND_FREE_ALL;
}

static inline bool event_has_address(const litl_event_t *event)
{
    return event_is_heap(event) && event->kind != LITL_KIND_FREE_ALL;
}

static inline bool event_has_size(const litl_event_t *event)
{
    return event_has_address(event) && (event->kind != LITL_KIND_FREE || event->size);
}

/* A raw event's data without the zero byte that its probe added. */
size_t event_text_size(const litl_event_t *event);

/* Whether an unconfirmed event's values are plainly not there yet. */
bool event_is_unfilled(const litl_event_t *event);

/* The length of the well-formed UTF-8 character of two bytes or more at `text`, or 0. */
size_t describe_utf8(const uint8_t *text, size_t size);

/* Backslash escapes for backslashes, control bytes and broken UTF-8, and for quotes if `quoted`. */
void describe_text(struct out *out, const char *text, size_t size, bool quoted);

/* As a JSON string, with U+FFFD for broken UTF-8. False if it had any. */
bool describe_json(struct out *out, const char *text, size_t size);

/* Addresses, and doubles that are not finite, are strings. */
void describe_json_value(struct out *out, litl_field_type_t type, litl_value_t value);

/* As a bare word if it is one, and in quotes if not. */
void describe_name(struct out *out, const char *name);

/* The fewest digits that read back as the same value, and never as an integer. */
void describe_double(struct out *out, double value);

void describe_hex_bytes(struct out *out, const void *data, size_t size);

/* 48 B, 1.5 KiB, 3.0 MiB. */
void describe_size(struct out *out, uint64_t bytes);

/* 1.500 us, 20.000 ms, 3.000 s. */
void describe_duration(struct out *out, uint64_t nanoseconds);

/* All that follows the name, each part after a space. `with_range` includes addresses and size. */
void describe_details(struct out *out, const litl_event_t *event, bool with_range);

/* For tools that know only codes: the data of a raw event that stands for this one. Gives its code.
 */
uint32_t describe_as_raw(struct out *out, const litl_event_t *event);

#endif
