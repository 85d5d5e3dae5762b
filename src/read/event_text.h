/* Events in words. Users' text is escaped, so one event is always one line of valid UTF-8. */
#ifndef READ_EVENT_TEXT_H
#define READ_EVENT_TEXT_H

#include "base/text.h"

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

/* An address in hexadecimal, and a string in quotes. */
void describe_value(struct out *out, litl_field_type_t type, litl_value_t value);

/* What comes before a field's value. */
static inline void describe_label(struct out *out, const litl_field_t *field)
{
    out_char(out, ' ');
    describe_name(out, field->name);
    out_char(out, '=');
}

/* All that follows the name, each part after a space. `with_range` includes addresses and size. */
void describe_details(struct out *out, const litl_event_t *event, bool with_range);

/* For tools that know only codes: the data of a raw event that stands for this one. Gives its code.
 */
uint32_t describe_as_raw(struct out *out, const litl_event_t *event);

#endif
