/* Merges streams by time. Equal times go to the stream that was added first. */
#ifndef READ_MERGE_H
#define READ_MERGE_H

#include "read/stream.h"

struct merge_item {
    int64_t time; /* of the item's next event; only a lower bound until it has a window */
    size_t order;
    void *owner;
};

static inline bool merge_precedes(const struct merge_item *a, const struct merge_item *b)
{
    return (a->time < b->time) | ((a->time == b->time) & (a->order < b->order));
}

/* Restores a binary heap after the item at `at` has grown. */
static inline void merge_sift(struct merge_item *items, size_t count, size_t at)
{
    struct merge_item item = items[at];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count)
            child += merge_precedes(&items[child + 1], &items[child]);
        if (!merge_precedes(&items[child], &item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

void merge_heapify(struct merge_item *items, size_t count);

/* Events, already taken from their stream, that differ only in their time and their row. */
struct run {
    const int64_t *time, *end;
    const uint64_t *row;
    size_t stride;
    litl_event_t *event;
    void *row_member; /* the event's `values` or `data` */
};

/* A zeroed one is empty. A stream is in only one merge at a time. */
struct merge {
    struct run run;
    struct stream *current;
    int64_t bound; /* the current stream leads until this time */
    VEC(struct merge_item) heap;
    bool is_sorted;
    size_t open_count; /* of the streams that it has started and not finished */
    struct wide *wide; /* takes over from the heap once many are open */
};

void merge_clear(struct merge *merge);
void merge_free(struct merge *merge);

/* Adds a thread's events from `time` on, before any is taken. False when out of memory. */
bool merge_add(struct merge *merge, const struct thread *thread, int64_t time, bool keep_steps);

/* The next event, when the run is empty. */
const litl_event_t *merge_step(struct merge *merge);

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
ALWAYS_INLINE const litl_event_t *merge_next(struct merge *merge)
{
    return likely(merge->run.time != merge->run.end) ? run_take(&merge->run) : merge_step(merge);
}

/* The same in more code, and faster where shapes alternate, as allocations and frees do. */
ALWAYS_INLINE const litl_event_t *merge_next_mixed(struct merge *merge)
{
    struct stream *stream = merge->current;

    if (likely(merge->run.time == merge->run.end && stream && stream->at < stream->count &&
               stream->times[stream->at] < merge->bound))
        return stream_take(stream);
    return merge_next(merge);
}

#endif
