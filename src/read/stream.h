/* A stream: events that one thread recorded in one lane, in order, with a cursor over them. */
#ifndef READ_STREAM_H
#define READ_STREAM_H

#include "format/unpack.h"
#include "read/event_layout.h"
#include "read/input.h"

struct stream {
    /* The window: decoded events that have not been taken yet. */
    uint32_t at, count;
    const int64_t *times;
    const uint64_t *tags;
    struct shape *shapes;
    struct event_layout *layouts;
    const litl_event_t *ready; /* if set, the window is this one finished event */

    /* The cursor. */
    void *decoder;    /* null until the first window and after the last */
    uint64_t next;    /* the next catalog entry; in a LiTL file, the next record's position */
    int64_t floor;    /* no later event is earlier than this */
    int64_t from;     /* events before this are passed over */
    bool keeps_steps; /* a LiTL file's times are given as they are, even if they go back */
    bool told_of_step, told_of_unconfirmed;

    struct thread *thread;
    struct stream *sibling;
    uint32_t number, last_sequence;
    uint64_t first, last_entry;
    int64_t earliest, latest; /* on the process's own clock */
};

/* Puts the cursor before the first event at or after `time`, without decoding anything. Gives a
 * time that this event is not before; false if there is none. */
bool stream_seek(struct stream *stream, int64_t time, int64_t *bound);

/* Decodes a window that is not empty, which ends the life of the event taken last. False at the
 * end. Damage is reported and passed over. */
bool stream_refill(struct stream *stream);

void stream_close(struct stream *stream);

/* Keeps time from going back, and tells the user the first time that it had to. */
void stream_clamp(struct stream *stream, int64_t *times, size_t count);

ALWAYS_INLINE const litl_event_t *stream_take(struct stream *stream)
{
    uint32_t at = stream->at++;

    if (unlikely(stream->ready))
        return stream->ready;
    uint64_t tag = stream->tags[at];
    return layout_fill(&stream->layouts[tag], &stream->shapes[tag], stream->times[at]);
}

#endif
