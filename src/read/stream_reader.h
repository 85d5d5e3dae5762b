/* A position in one stream, with the events that are decoded from there on. */
#ifndef READ_STREAM_READER_H
#define READ_STREAM_READER_H

#include "read/event_layout.h"
#include "read/excerpts.h"

/* What stream readers share when one thread uses them in turn. Set `report` in a zeroed one. */
struct read_context {
    struct report *report;
    bool wants_recorder_events, takes_damage_as_loss;
    bool has_few_streams; /* at any time, however many the set has */
    bool has_long_turns;  /* a stream gives hundreds of events before another does */
    size_t held;          /* bytes of whole chunks that its readers hold */
    struct chunk_buffers buffers;
    struct excerpts excerpts;
    /* By process: bytes taken from a LiTL file. More than it has means that chunks are shared. */
    VEC(uint64_t) legacy_bytes;
    unsigned parts; /* unless 0, it is one of this many that were split from another */
};

/* Makes one of `count` contexts that share the budget of `whole`, for as many threads. Set its
 * `report`. All threads of one LiTL process must go to the same one. */
void read_context_split(struct read_context *part, const struct read_context *whole,
                        unsigned count);

/* Its readers must be closed. */
void read_context_free(struct read_context *context);

struct stream_reader {
    /* The window: decoded events that have not been taken yet. */
    uint32_t at, count;
    const int64_t *times;
    const uint64_t *tags;
    struct shape *shapes;
    struct event_layout *layouts;
    const struct heap_briefs *briefs; /* null unless they are wanted, and the chunk has them */
    const litl_event_t *ready;        /* if set, the window is this one finished event */

    void *decoder;  /* null until the first window and after the last */
    uint64_t next;  /* the next catalog entry; in a LiTL file, the next record's position */
    int64_t floor;  /* no later event is earlier than this */
    bool is_legacy; /* known here, as the process is seldom in the cache */

    /* Set these in a zeroed one. */
    int64_t from, last; /* events outside these times are passed over */
    struct stream *stream;
    const struct thread *thread;
    struct read_context *context;
    uint16_t kept_flag; /* for its events outside the kept part; may be 0 */
    bool wants_briefs;
    bool keeps_steps; /* a LiTL file's times are given as they are, even if they go back */
};

/* Finds the start without decoding anything, and gives a time that the first event is not before.
 * Returns 1, 0 if there is no event, or -ENOMEM. */
int stream_start(struct stream_reader *reader, int64_t *bound);

/* Decodes a window that is not empty, which ends the life of the event taken last. False at the
 * end. Damage is reported and passed over. */
bool stream_refill(struct stream_reader *reader);

/* Whether all events of the window, which is not a `ready` one, have the same shape. */
bool stream_has_one_shape(const struct stream_reader *reader);

/* For a merge of more streams than the cache holds: the first fetches the window, and the second,
 * some time after it, what the next window is decoded from. */
void stream_prefetch(const struct stream_reader *reader);
void stream_prefetch_columns(const struct stream_reader *reader);

/* For a long turn among as many: all that the rest of the window and the next one need. */
void stream_prefetch_turn(const struct stream_reader *reader);

static inline void prefetch_bytes(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)start + at);
}

void stream_move(struct stream_reader *reader, struct read_context *context);
void stream_close(struct stream_reader *reader);

void stream_align(const struct sync_line *shared, int64_t *times, size_t count);

/* Keeps time from going back, and tells the user the first time that it had to. */
void stream_clamp(struct stream_reader *reader, int64_t *times, size_t count);

ALWAYS_INLINE const litl_event_t *stream_take(struct stream_reader *reader)
{
    uint32_t at = reader->at++;

    if (unlikely(reader->ready))
        return reader->ready;
    uint64_t tag = reader->tags[at];
    return layout_fill(&reader->layouts[tag], &reader->shapes[tag], reader->times[at]);
}

#endif
