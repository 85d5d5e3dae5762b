/* A cursor: the events of chosen threads of a trace set, within a range of time, in time order.
 * Equal times go to the stream that was added first. It holds all that reading changes, so a set
 * may have any number of cursors, each used by one thread at a time. */
#ifndef READ_CURSOR_H
#define READ_CURSOR_H

#include "read/wide_merge.h"

/* Events, already taken from their stream, that differ only in their time and their row. */
struct run {
    const int64_t *time, *end;
    const uint64_t *row;
    size_t stride;
    litl_event_t *event;
    void *row_member; /* the event's `values` or `data` */
};

/* A zeroed one is empty. */
struct cursor {
    struct run run;
    struct stream_reader *current;
    int64_t bound;              /* the current stream leads until this time */
    VEC(struct time_item) heap; /* a time is only a lower bound until its stream has a window */
    bool is_sorted;
    size_t open_count; /* of the streams that it has started and not finished */
    struct wide *wide; /* takes over from the heap once many are open */
    VEC(struct stream_reader) readers;
    struct read_context *own_context;

    /* Options, to set before threads are added. */
    bool wants_recorder_events; /* flushes and losses */
    bool takes_damage_as_loss;  /* skipped events are given as a loss too */
    bool wants_earlier;         /* those events too, and the flags LITL_EARLIER and LITL_CARRIED */
    bool has_few_streams;       /* it is to read one thread at a time */
    bool has_last;              /* it gives nothing after `last` */
    int64_t last;
    /* Unless 0, a merge of many streams may use this many threads. Its messages are the same for
     * any number from 1. Not for use with `takes_damage_as_loss`. */
    unsigned jobs;
    struct report *report; /* null for the set's, which only one thread may use */
    /* For many cursors of one thread that are to share one budget. It overrides `report` and
     * the first three, and must outlive them. */
    struct read_context *shared_context;
};

/* Both end the life of its events. The first keeps the options, and memory to use again. */
void cursor_clear(struct cursor *cursor);
void cursor_free(struct cursor *cursor);

/* Adds a thread's events from `time` on, before any is taken. False when out of memory. */
bool cursor_add(struct cursor *cursor, const struct thread *thread, int64_t time, bool keep_steps);

/* The next event, when the run is empty. */
const litl_event_t *cursor_step(struct cursor *cursor);

/* The stream whose window has the next `*count` events, 1 to `most`, for the caller to take from
 * it. Null if the next event, if there is one, has to come from cursor_next. */
struct stream_reader *cursor_lead(struct cursor *cursor, size_t most, size_t *count);

#define CURSOR_STRETCHES_MAX 32

struct stream_stretch {
    struct stream_reader *reader;
    size_t count;
};

/* Spares the merge, for a cursor of at most that many readers whose times never step back. Gives
 * stretches of up to `most` events, all of which the caller must take from their windows. Joined
 * and then sorted stably by time, they are the next events up to the time `last`. Returns how many
 * stretches there are; 0 if the next event, if there is one, has to come from cursor_next. */
size_t cursor_stretches(struct cursor *cursor, size_t most, int64_t last,
                        struct stream_stretch stretches[CURSOR_STRETCHES_MAX]);

ALWAYS_INLINE const litl_event_t *run_take(struct run *run)
{
    litl_event_t *event = run->event;
    const uint64_t *row = run->row;

    run->row = row + run->stride;
    event->time = *run->time++;
    memcpy(run->row_member, &row, sizeof row);
    return event;
}

/* Null at the end. The event is valid until the next call. */
ALWAYS_INLINE const litl_event_t *cursor_next(struct cursor *cursor)
{
    return likely(cursor->run.time != cursor->run.end) ? run_take(&cursor->run)
                                                       : cursor_step(cursor);
}

/* The same in more code, and faster where shapes alternate, as allocations and frees do. */
ALWAYS_INLINE const litl_event_t *cursor_next_mixed(struct cursor *cursor)
{
    struct stream_reader *reader = cursor->current;

    if (likely(cursor->run.time == cursor->run.end && reader && reader->at < reader->count &&
               reader->times[reader->at] < cursor->bound))
        return stream_take(reader);
    return cursor_next(cursor);
}

/* The index among its `readers` of the one that gave the last event. */
static inline size_t cursor_last_reader(const struct cursor *cursor)
{
    return cursor->wide ? wide_last_reader(cursor->wide)
                        : (size_t)(cursor->current - cursor->readers.items);
}

#endif
