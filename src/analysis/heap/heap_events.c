/* Merges a process's streams straight from their decoded windows. */
#include "config.h"

#include "analysis/heap/heap_events.h"

#include "format/role.h"

bool heap_events_open(struct heap_events *events, const struct process *process, const char *heap,
                      int64_t from, struct read_context *context)
{
    events->wanted = role_of(heap) == ROLE_MAPPING_HEAP ? NULL : heap;
    VEC_FOR_EACH (thread, &process->threads) {
        size_t first = events->order.count;

        for (struct stream *stream = thread->streams; stream; stream = stream->sibling) {
            struct stream_reader reader = {.from = from,
                                           .last = INT64_MAX,
                                           .stream = stream,
                                           .thread = thread,
                                           .context = context};
            struct time_item item = {0};
            int found = stream_start(&reader, &item.time);

            if (found < 0 ||
                (found && !(vec_push(&events->readers, reader) && vec_push(&events->order, item))))
                return false;
        }
        /* A thread lists its newest stream first. */
        for (size_t i = first; i < events->order.count; i++)
            events->order.items[i].order = first + (events->order.count - 1 - i);
    }
    for (size_t i = 0; i < events->order.count; i++)
        events->order.items[i].owner = &events->readers.items[i];
    time_heap_make(events->order.items, events->order.count);
    return true;
}

void heap_events_close(struct heap_events *events)
{
    for (size_t i = 0; i < events->readers.count; i++)
        stream_close(&events->readers.items[i]);
    free(events->readers.items);
    free(events->order.items);
    memset(events, 0, sizeof *events);
}

static bool is_plain_address(uint64_t address)
{
    return (int64_t)address > 0;
}

static bool is_plain(struct heap_events *events, const litl_event_t *event)
{
    if (event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE || !events->wanted)
        return false;
    if (!events->heap_name && role_names_equal(event->name, events->wanted))
        events->heap_name = event->name;
    return event->name == events->heap_name && is_plain_address(event->address) &&
           event->size < PLAIN_SIZE_LIMIT && event->usable_size - event->size <= UINT16_MAX &&
           !event->type_name && !event->flags;
}

static __attribute__((noinline)) void take_unusual(struct heap_events *events,
                                                   struct heap_batch *batch,
                                                   struct stream_reader *reader,
                                                   struct heap_event *to)
{
    const litl_event_t *event = stream_take(reader);
    bool is_of_heap = event->kind >= LITL_KIND_ALLOC && event->kind <= LITL_KIND_FREE_ALL;

    *to = (struct heap_event){.time = event->time, .thread = reader->thread->number};
    if (is_plain(events, event)) {
        to->address = event->address;
        to->size = (uint32_t)event->size;
        to->stack = event->stack;
        to->slack = (uint16_t)(event->usable_size - event->size);
        to->form = event->kind == LITL_KIND_ALLOC  ? PLAIN_ALLOC
                   : event->kind == LITL_KIND_FREE ? PLAIN_FREE
                                                   : PLAIN_REALLOC;
        batch->old_addresses[to - batch->events] = event->old_address;
    } else if (!is_of_heap && !role_of(event->name)) {
        to->name = event->name;
        to->size = event->kind;
        to->form = ONLY_NAMED;
    } else {
        struct whole_event *whole = &batch->wholes[batch->whole_count];

        whole->event = *event;
        whole->event.values = &whole->first_value;
        whole->first_value = event->field_count ? event->values[0] : (litl_value_t){0};
        to->size = (uint32_t)batch->whole_count++;
        to->form = KEPT_WHOLE;
    }
}

/* A copy of what `take` needs, which its stores cannot alias. */
struct window {
    const int64_t *times;
    const uint64_t *tags;
    struct shape *shapes;
    const struct event_layout *layouts;
    uint32_t thread;
    struct stream_reader *reader;
};

ALWAYS_INLINE struct window window_of(struct stream_reader *reader)
{
    return (struct window){reader->times,   reader->tags,           reader->shapes,
                           reader->layouts, reader->thread->number, reader};
}

/* What heap_usual_size adds, but with no branch. */
ALWAYS_INLINE uint16_t usual_slack(uint64_t size)
{
    return (uint16_t)((8 - size) % 16 + (uint64_t)(size <= 8) * 16);
}

/* Allocations and frees come in no order that a processor could predict, so nothing here branches
 * on which of them it is. */
ALWAYS_INLINE void take(struct heap_events *events, struct heap_batch *batch,
                        const struct window *window, uint32_t at, struct heap_event *to)
{
    uint64_t tag = window->tags[at];
    const struct event_layout *layout = &window->layouts[tag];
    unsigned form = layout->style - LAYOUT_ALLOC;

    _Static_assert(LAYOUT_FREE - LAYOUT_ALLOC == PLAIN_FREE && !PLAIN_ALLOC, "forms follow styles");
    if (likely(form <= PLAIN_FREE && layout->event.name == events->heap_name)) {
        struct shape *shape = &window->shapes[tag];
        const uint64_t *row = shape->rows;
        uint64_t if_alloc = (uint64_t)form - 1;
        uint64_t address = row[HEAP_ADDRESS], size = row[HEAP_SIZE & if_alloc] & if_alloc;

        if (likely(size < PLAIN_SIZE_LIMIT && is_plain_address(address))) {
            to->time = window->times[at];
            to->address = address;
            to->size = (uint32_t)size;
            to->stack = (uint32_t)(row[HEAP_STACK & if_alloc] & if_alloc);
            to->thread = window->thread;
            to->slack = usual_slack(size);
            to->form = (uint16_t)form;
            shape->rows += shape->stride;
            return;
        }
    }
    window->reader->at = at;
    take_unusual(events, batch, window->reader, to);
}

/* These two take at least one event, and no more than `room`. */
static void take_from_one(struct heap_events *events, struct heap_batch *batch,
                          struct stream_reader *reader, int64_t last, size_t room)
{
    struct heap_event *to = batch->events + batch->count;
    uint32_t at = reader->at, end = at + (uint32_t)MIN(room, reader->count - at);

    if (reader->ready) {
        take_unusual(events, batch, reader, to);
        batch->count++;
        return;
    }
    if (reader->times[end - 1] > last)
        for (end = at + 1; reader->times[end] <= last;)
            end++;
    batch->count += end - at;
    for (const struct window window = window_of(reader); at < end; at++)
        take(events, batch, &window, at, to++);
    reader->at = end;
}

/* Threads that run at once take turns every event or two. Ties go to the first reader. */
static void take_from_two(struct heap_events *events, struct heap_batch *batch,
                          struct stream_reader *const pair[2], int64_t last, size_t room)
{
    struct heap_event *to = batch->events + batch->count, *end = to + room;
    const struct window windows[] = {window_of(pair[0]), window_of(pair[1])};
    const int64_t *times = pair[0]->times, *other_times = pair[1]->times;
    uint32_t at = pair[0]->at, other_at = pair[1]->at;
    const uint32_t count = pair[0]->count, other_count = pair[1]->count;

    while (to < end && at < count && other_at < other_count &&
           MIN(times[at], other_times[other_at]) <= last) {
        uint32_t is_other = other_times[other_at] < times[at];

        take(events, batch, &windows[is_other], at ^ ((at ^ other_at) & -is_other), to++);
        at += 1 - is_other;
        other_at += is_other;
    }
    pair[0]->at = at;
    pair[1]->at = other_at;
    batch->count = (size_t)(to - batch->events);
}

static bool has_window(const struct stream_reader *reader)
{
    return reader->at < reader->count;
}

static void reorder(struct heap_events *events, size_t index)
{
    struct time_item *items = events->order.items;
    const struct stream_reader *reader = items[index].owner;

    items[index].time = reader->times[MIN(reader->at, reader->count - 1)];
    time_heap_sift(items, events->order.count, index);
}

static int64_t time_at(const struct heap_events *events, size_t index)
{
    return index < events->order.count ? events->order.items[index].time : INT64_MAX;
}

/* Takes events of the one or two streams that lead, until another's turn may have come. */
static void take_leaders(struct heap_events *events, struct heap_batch *batch, int64_t last,
                         size_t room)
{
    const struct time_item *items = events->order.items;
    size_t second = 1 + (events->order.count > 2 && time_item_precedes(&items[2], &items[1]));
    struct stream_reader *leader = items->owner;
    int64_t bound = time_at(events, second);

    if (bound < leader->times[leader->count - 1]) {
        struct stream_reader *other = items[second].owner;
        int64_t third = MIN(time_at(events, 3 - second),
                            MIN(time_at(events, 2 * second + 1), time_at(events, 2 * second + 2)));
        bool is_first = items->order < items[second].order;

        if (bound < third && has_window(other) && !leader->ready && !other->ready) {
            take_from_two(
                events, batch,
                (struct stream_reader *[]){is_first ? leader : other, is_first ? other : leader},
                MIN(last, third - 1), room);
            reorder(events, second);
            reorder(events, 0);
            return;
        }
    }
    if (bound == items->time)
        take_from_one(events, batch, leader, last, 1);
    else
        take_from_one(events, batch, leader, MIN(last, bound - 1), room);
    reorder(events, 0);
}

void heap_events_read(struct heap_events *events, struct heap_batch *batch, int64_t last,
                      uint64_t most)
{
    struct time_item *items = events->order.items;

    most = MIN(most, batch->capacity);
    batch->count = batch->whole_count = 0;
    while (events->order.count) {
        struct stream_reader *leader = items->owner;

        if (has_window(leader)) {
            if (items->time > last || batch->count == most ||
                batch->whole_count > batch->whole_capacity / 2)
                break;
            take_leaders(
                events, batch, last,
                MIN((size_t)most - batch->count, batch->whole_capacity - batch->whole_count));
        } else if (stream_refill(leader)) {
            reorder(events, 0);
        } else {
            *items = items[--events->order.count];
            time_heap_sift(items, events->order.count, 0);
        }
    }
    batch->heap_name = events->heap_name;
    batch->has_more = events->order.count;
    batch->next = time_at(events, 0);
}

const litl_event_t *heap_batch_event(const struct heap_batch *batch, size_t index,
                                     const struct process *process, litl_event_t *room)
{
    const struct heap_event *from = &batch->events[index];

    if (from->form == KEPT_WHOLE)
        return &batch->wholes[from->size].event;
    if (!room->thread || ((const struct thread *)room->thread)->number != from->thread)
        room->thread = table_get(&process->thread_numbers, from->thread);
    room->time = from->time;
    if (from->form == ONLY_NAMED) {
        room->kind = (litl_kind_t)from->size;
        room->name = from->name;
        return room;
    }
    room->kind = from->form == PLAIN_ALLOC  ? LITL_KIND_ALLOC
                 : from->form == PLAIN_FREE ? LITL_KIND_FREE
                                            : LITL_KIND_REALLOC;
    room->name = batch->heap_name;
    room->address = from->address;
    room->old_address = from->form == PLAIN_REALLOC ? batch->old_addresses[index] : 0;
    room->size = from->size;
    room->usable_size = from->size + from->slack;
    room->stack = from->stack;
    return room;
}
