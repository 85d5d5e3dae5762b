/* Gives many of a cursor's events that are valid at once. */
#ifndef READ_BATCH_H
#define READ_BATCH_H

#include "read/cursor.h"

#define BATCH_MAX_EVENTS ((size_t)1 << 16)

/* A zeroed one is empty. */
struct batch {
    litl_batch_t public;
    litl_event_t *events; /* aligned, so that the members in most use share a cache line */
    size_t capacity;
    VEC(char) contents; /* their values, data and strings, where those had to be copied */

    /* The first `alike` events are this one, but for their times, and each points to the row
     * after that of the one before. */
    litl_event_t model;
    size_t alike, stride;
};

/* Replaces the events with at most `most` of the next ones, or none at the end. They are valid
 * until the cursor moves. False when out of memory, and then it has not moved. */
bool batch_fill(struct batch *batch, struct cursor *cursor, size_t most);
void batch_free(struct batch *batch);

#endif
