/* A process's events in the order of time, in batches that another thread can take. Nearly all are
 * small blocks of one heap, which take 32 bytes here and need no more decoding. */
#ifndef ANALYSIS_HEAP_HEAP_EVENTS_H
#define ANALYSIS_HEAP_HEAP_EVENTS_H

#include "read/stream_reader.h"
#include "read/time_heap.h"

/* Plain events are of the chosen heap. */
struct heap_event {
    int64_t time;
    union {
        uint64_t address;
        const char *name; /* if only named */
    };
    struct heap_brief brief; /* the size is its kind if only named, and its index if kept whole */
    uint32_t thread;         /* its number */
};

struct whole_event {
    litl_event_t event;
    litl_value_t first_value;
};

/* The caller gives the arrays and their capacities, which are from 2 to 65,536. */
struct heap_batch {
    struct heap_event *events;
    uint64_t *old_addresses; /* of reallocs, by the index of the event */
    struct whole_event *wholes;
    size_t capacity, whole_capacity;

    size_t count, whole_count;
    const char *heap_name; /* as the plain events have it */
    bool has_more;
    int64_t next; /* if so, the time of the event that follows */
};

/* A zeroed one is empty. */
struct heap_events {
    VEC(struct stream_reader) readers;
    VEC(struct time_item) order; /* a time is only a lower bound until its stream has a window */
    const char *wanted, *heap_name;
};

/* Starts at the time `from`. Equal times come in the order that a cursor gives them. False when
 * out of memory. */
bool heap_events_open(struct heap_events *events, const struct process *process, const char *heap,
                      int64_t from, struct read_context *context);
void heap_events_close(struct heap_events *events);

/* Replaces the batch's events with at most `most` of those up to the time `last`. */
void heap_events_read(struct heap_events *events, struct heap_batch *batch, int64_t last,
                      uint64_t most);

/* All that a heap needs of an event of the batch. It may be put together in `room`, which is
 * zeroed before its first use. */
const litl_event_t *heap_batch_event(const struct heap_batch *batch, size_t index,
                                     const struct process *process, litl_event_t *room);

#endif
