/* All of a usual heap event but its time and address, in one word. The decoder of heap events can
 * give these in the order of the events, which spares a reader the way through shapes and rows. */
#ifndef FORMAT_HEAP_BRIEF_H
#define FORMAT_HEAP_BRIEF_H

#include "base/bytes.h"

#define PLAIN_SIZE_LIMIT (1 << 16)
#define PLAIN_SLACK_LIMIT (1 << 13)

/* A plain event has no type, no flags, a size and a slack under the limits, and a plain address. */
enum heap_event_form {
    PLAIN_ALLOC,
    PLAIN_FREE,
    PLAIN_REALLOC,
    IN_NEXT_ROW,  /* of its shape */
    IN_GIVEN_ROW, /* in place of its address is the row's distance from the window's times */
    ONLY_NAMED,   /* this and the next are for heap_events.h */
    KEPT_WHOLE
};

struct heap_brief {
    uint16_t form : 3, slack : 13;
    uint16_t size;
    uint32_t stack;
};

ALWAYS_INLINE bool is_plain_address(uint64_t address)
{
    return (int64_t)address > 0;
}

/* What heap_usual_size adds, but with no branch. */
ALWAYS_INLINE uint16_t usual_slack(uint64_t size)
{
    return (uint16_t)((8 - size) % 16 + (uint64_t)(size <= 8) * 16);
}

#endif
