/* Merges a process's streams straight from their decoded windows. */
#include "config.h"

#include "analysis/heap/heap_events.h"

#include "base/cpu.h"
#include "format/role.h"

#define CLAIMED_AHEAD 2048 /* bytes */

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
                                           .context = context,
                                           .wants_briefs = events->wanted};
            struct time_item item = {0};
            int found = stream->is_earlier ? 0 : stream_start(&reader, &item.time);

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

static bool is_plain(struct heap_events *events, const litl_event_t *event)
{
    if (event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE || !events->wanted)
        return false;
    if (!events->heap_name && role_names_equal(event->name, events->wanted))
        events->heap_name = event->name;
    return event->name == events->heap_name && is_plain_address(event->address) &&
           event->size < PLAIN_SIZE_LIMIT && event->usable_size - event->size < PLAIN_SLACK_LIMIT &&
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
        to->brief = (struct heap_brief){event->kind == LITL_KIND_ALLOC  ? PLAIN_ALLOC
                                        : event->kind == LITL_KIND_FREE ? PLAIN_FREE
                                                                        : PLAIN_REALLOC,
                                        (uint16_t)(event->usable_size - event->size),
                                        (uint16_t)event->size, event->stack};
        batch->old_addresses[to - batch->events] = event->old_address;
    } else if (!is_of_heap && !role_of(event->name)) {
        to->name = event->name;
        to->brief = (struct heap_brief){ONLY_NAMED, .size = (uint16_t)event->kind};
    } else {
        struct whole_event *whole = &batch->wholes[batch->whole_count];

        whole->event = *event;
        whole->event.values = &whole->first_value;
        whole->first_value = event->field_count ? event->values[0] : (litl_value_t){0};
        to->brief = (struct heap_brief){KEPT_WHOLE, .size = (uint16_t)batch->whole_count++};
    }
}

static bool is_of_chosen_heap(const struct heap_events *events, const struct stream_reader *reader,
                              size_t shape)
{
    return shape >= reader->briefs->shape_count ||
           reader->layouts[shape].event.name == events->heap_name;
}

/* Once true, it stays so for the window. It must, as taking briefs leaves the rows behind. */
static bool can_take_briefs(const struct heap_events *events, const struct stream_reader *reader)
{
    return reader->briefs && is_of_chosen_heap(events, reader, reader->briefs->alloc_shape) &&
           is_of_chosen_heap(events, reader, reader->briefs->free_shape);
}

/* A copy of what `take` needs, which its stores cannot alias. */
struct window {
    const int64_t *times;
    const uint64_t *addresses;
    const struct heap_brief *briefs; /* null if it has to go by the rows */
    const uint64_t *tags;
    struct shape *shapes;
    const struct event_layout *layouts;
    uint32_t thread;
    struct stream_reader *reader;
};

ALWAYS_INLINE struct window window_of(const struct heap_events *events,
                                      struct stream_reader *reader)
{
    bool has_briefs = can_take_briefs(events, reader);

    return (struct window){reader->times,
                           has_briefs ? reader->briefs->addresses : NULL,
                           has_briefs ? reader->briefs->items : NULL,
                           reader->tags,
                           reader->shapes,
                           reader->layouts,
                           reader->thread->number,
                           reader};
}

static __attribute__((noinline)) void take_other(struct heap_events *events,
                                                 struct heap_batch *batch,
                                                 struct stream_reader *reader, uint32_t at,
                                                 struct heap_event *to)
{
    const litl_event_t *model = &reader->layouts[reader->tags[at]].event;
    struct shape *shape = &reader->shapes[reader->tags[at]];

    if (reader->briefs && reader->briefs->items[at].form == IN_GIVEN_ROW)
        shape->rows = (uint64_t *)reader->times + reader->briefs->addresses[at];
    if (model->kind == LITL_KIND_REALLOC && model->name == events->heap_name &&
        shape->stride == 1 + HEAP_STACK + 1) {
        const uint64_t *row = shape->rows + 1; /* after the old address */
        uint64_t size = row[HEAP_SIZE];

        if (size < PLAIN_SIZE_LIMIT && is_plain_address(row[HEAP_ADDRESS])) {
            *to = (struct heap_event){
                reader->times[at],
                {row[HEAP_ADDRESS]},
                {PLAIN_REALLOC, usual_slack(size), (uint16_t)size, (uint32_t)row[HEAP_STACK]},
                reader->thread->number};
            batch->old_addresses[to - batch->events] = *shape->rows;
            shape->rows += shape->stride;
            return;
        }
    }
    reader->at = at;
    take_unusual(events, batch, reader, to);
}

/* Allocations and frees come in no order that a processor could predict, so nothing in these two
 * branches on which of them it is. Each gives false for another event. */
ALWAYS_INLINE bool take_brief(const struct window *window, size_t at, struct heap_event *to)
{
    to->time = window->times[at];
    to->address = window->addresses[at];
    to->brief = window->briefs[at];
    to->thread = window->thread;
    return window->briefs[at].form <= PLAIN_FREE;
}

ALWAYS_INLINE bool take_row(const struct heap_events *events, const struct window *window,
                            size_t at, struct heap_event *to)
{
    uint64_t tag = window->tags[at];
    const struct event_layout *layout = &window->layouts[tag];
    unsigned form = layout->style - LAYOUT_ALLOC;

    _Static_assert(LAYOUT_FREE - LAYOUT_ALLOC == PLAIN_FREE && !PLAIN_ALLOC, "forms follow styles");
    if (unlikely(form > PLAIN_FREE || layout->event.name != events->heap_name))
        return false;
    struct shape *shape = &window->shapes[tag];
    const uint64_t *row = shape->rows;
    uint64_t if_alloc = (uint64_t)form - 1;
    uint64_t address = row[HEAP_ADDRESS], size = row[HEAP_SIZE & if_alloc] & if_alloc;

    if (unlikely(size >= PLAIN_SIZE_LIMIT || !is_plain_address(address)))
        return false;
    to->time = window->times[at];
    to->address = address;
    to->brief = (struct heap_brief){form, usual_slack(size), (uint16_t)size,
                                    (uint32_t)(row[HEAP_STACK & if_alloc] & if_alloc)};
    to->thread = window->thread;
    shape->rows += shape->stride;
    return true;
}

/* The thread that replays still has the batch's last events in its cache. Compilers give x86 a
 * prefetch for reading, which leaves them there. */
ALWAYS_INLINE void claim_line(uintptr_t address)
{
#if CPU_X86_64
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch((const void *)address, 1);
#endif
}

ALWAYS_INLINE void take(struct heap_events *events, struct heap_batch *batch,
                        const struct window *window, size_t at, struct heap_event *to)
{
    claim_line((uintptr_t)to + CLAIMED_AHEAD);
    if (unlikely(!(window->briefs ? take_brief(window, at, to) : take_row(events, window, at, to))))
        take_other(events, batch, window->reader, (uint32_t)at, to);
}

/* These two take at least one event, and no more than `room`. */
static void take_from_one(struct heap_events *events, struct heap_batch *batch,
                          struct stream_reader *reader, int64_t last, size_t room)
{
    struct heap_event *to = batch->events + batch->count;
    size_t at = reader->at, end = at + MIN(room, reader->count - at);

    if (reader->ready) {
        take_unusual(events, batch, reader, to);
        batch->count++;
        return;
    }
    if (reader->times[end - 1] > last)
        for (end = at + 1; reader->times[end] <= last;)
            end++;
    batch->count += end - at;
    const struct window window = window_of(events, reader);
    for (; window.briefs && at < end; at++) /* a loop of its own, with no test of the window */
        take(events, batch, &window, at, to++);
    for (; at < end; at++)
        take(events, batch, &window, at, to++);
    reader->at = (uint32_t)end;
}

/* Threads that run at once take turns every event or two. Ties go to the first reader. */
static void take_from_two(struct heap_events *events, struct heap_batch *batch,
                          struct stream_reader *const pair[2], int64_t last, size_t room)
{
    struct heap_event *to = batch->events + batch->count, *end = to + room;
    const struct window windows[] = {window_of(events, pair[0]), window_of(events, pair[1])};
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

    if (from->brief.form == KEPT_WHOLE)
        return &batch->wholes[from->brief.size].event;
    if (!room->thread || ((const struct thread *)room->thread)->number != from->thread)
        room->thread = table_get(&process->thread_numbers, from->thread);
    room->time = from->time;
    if (from->brief.form == ONLY_NAMED) {
        room->kind = (litl_kind_t)from->brief.size;
        room->name = from->name;
        return room;
    }
    room->kind = from->brief.form == PLAIN_ALLOC  ? LITL_KIND_ALLOC
                 : from->brief.form == PLAIN_FREE ? LITL_KIND_FREE
                                                  : LITL_KIND_REALLOC;
    room->name = batch->heap_name;
    room->address = from->address;
    room->old_address = from->brief.form == PLAIN_REALLOC ? batch->old_addresses[index] : 0;
    room->size = from->brief.size;
    room->usable_size = (uint64_t)from->brief.size + from->brief.slack;
    room->stack = from->brief.stack;
    return room;
}
