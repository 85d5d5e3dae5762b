/* A heap of streams. A stream decodes nothing until its turn comes. */
#include "read/cursor.h"

#include <stdlib.h>

void cursor_clear(struct cursor *cursor)
{
    for (size_t i = 0; i < cursor->readers.count; i++)
        stream_close(&cursor->readers.items[i]);
    cursor->run.time = cursor->run.end;
    cursor->current = NULL;
    cursor->readers.count = cursor->heap.count = cursor->open_count = 0;
    wide_free(cursor->wide);
    cursor->wide = NULL;
}

void cursor_free(struct cursor *cursor)
{
    cursor_clear(cursor);
    if (cursor->own_context)
        read_context_free(cursor->own_context);
    free(cursor->own_context);
    free(cursor->readers.items);
    free(cursor->heap.items);
    memset(cursor, 0, sizeof *cursor);
}

static struct read_context *find_context(struct cursor *cursor, struct trace_set *input)
{
    if (cursor->shared_context)
        return cursor->shared_context;
    if (!cursor->own_context && !(cursor->own_context = calloc(1, sizeof *cursor->own_context)))
        return NULL;
    cursor->own_context->report = cursor->report ? cursor->report : &input->report;
    cursor->own_context->wants_recorder_events = cursor->wants_recorder_events;
    cursor->own_context->takes_damage_as_loss = cursor->takes_damage_as_loss;
    cursor->own_context->has_few_streams = cursor->has_few_streams;
    return cursor->own_context;
}

bool cursor_add(struct cursor *cursor, const struct thread *thread, int64_t time, bool keep_steps)
{
    struct read_context *context = find_context(cursor, thread->process->input);
    size_t first = cursor->heap.count;

    cursor->is_sorted = false;
    for (struct stream *stream = thread->streams; context && stream; stream = stream->sibling) {
        struct stream_reader reader = {.from = time,
                                       .last = cursor->has_last ? cursor->last : INT64_MAX,
                                       .stream = stream,
                                       .thread = thread,
                                       .context = context,
                                       .keeps_steps = keep_steps && thread->process->legacy};
        struct time_item item = {0};

        if (stream->is_earlier && !cursor->wants_earlier)
            continue;
        if (cursor->wants_earlier && (stream->is_earlier || thread->process->kept.has_from ||
                                      thread->process->kept.has_until))
            reader.kept_flag = stream->is_earlier ? LITL_EARLIER : LITL_CARRIED;
        int found = stream_start(&reader, &item.time);

        if (found < 0 ||
            (found && !(vec_push(&cursor->readers, reader) && vec_push(&cursor->heap, item))))
            return false;
    }
    /* A thread lists its newest stream first. */
    for (size_t i = first; i < cursor->heap.count; i++)
        cursor->heap.items[i].order = first + (cursor->heap.count - 1 - i);
    return context;
}

/* Only now have the readers stopped moving. */
static void sort(struct cursor *cursor)
{
    for (size_t i = 0; i < cursor->heap.count; i++)
        cursor->heap.items[i].owner = &cursor->readers.items[i];
    time_heap_make(cursor->heap.items, cursor->heap.count);
    cursor->is_sorted = true;
}

/* A program's hot loop leaves long stretches of one shape, which need no look at each event. */
static void find_run(struct cursor *cursor, struct stream_reader *reader)
{
    uint32_t first = reader->at, end = first;
    uint64_t tag = reader->tags[first];
    struct event_layout *layout = &reader->layouts[tag];
    struct shape *shape = &reader->shapes[tag];

    if (!layout_is_row(layout))
        return;
    if (shape->row_count == reader->count && reader->times[reader->count - 1] < cursor->bound)
        end = reader->count;
    while (end < reader->count && reader->tags[end] == tag && reader->times[end] < cursor->bound)
        end++;
    cursor->run =
        (struct run){.time = reader->times + first,
                     .end = reader->times + end,
                     .row = shape->rows,
                     .stride = shape->stride,
                     .event = &layout->event,
                     .row_member = layout->style == LAYOUT_VALUES ? (void *)&layout->event.values
                                                                  : (void *)&layout->event.data};
    shape->rows += (size_t)(end - first) * shape->stride;
    reader->at = end;
}

static bool go_wide(struct cursor *cursor, const struct trace_set *input)
{
    if (cursor->open_count >= trace_set_wide_count(input))
        cursor->wide =
            wide_new(cursor->readers.items, cursor->heap.items, cursor->heap.count, cursor->jobs);
    return cursor->wide;
}

static bool refill(struct cursor *cursor, struct stream_reader *reader)
{
    bool was_open = reader->decoder, is_open = stream_refill(reader);

    cursor->open_count = cursor->open_count + is_open - was_open;
    return is_open;
}

/* Makes the stream with the earliest event the current one. Null at the end, or on going wide. */
ALWAYS_INLINE struct stream_reader *find_leader(struct cursor *cursor)
{
    struct time_item *items = cursor->heap.items;

    if (unlikely(!cursor->is_sorted))
        sort(cursor);
    cursor->current = NULL;
    while (cursor->heap.count) {
        struct stream_reader *reader = items->owner;

        if (unlikely(!reader->decoder) && go_wide(cursor, reader->thread->process->input))
            return NULL;
        if (reader->at < reader->count || refill(cursor, reader))
            items->time = reader->times[reader->at];
        else
            *items = items[--cursor->heap.count];
        time_heap_sift(items, cursor->heap.count, 0);

        reader = items->owner;
        if (cursor->heap.count && reader->at < reader->count) {
            cursor->current = reader;
            cursor->bound = cursor->heap.count > 1 ? items[1].time : INT64_MAX;
            if (cursor->heap.count > 2)
                cursor->bound = MIN(cursor->bound, items[2].time);
            return reader;
        }
    }
    return NULL;
}

static __attribute__((noinline)) const litl_event_t *switch_stream(struct cursor *cursor)
{
    struct stream_reader *reader = find_leader(cursor);

    if (!reader)
        return cursor->wide ? wide_next(cursor->wide) : NULL;
    const litl_event_t *event = stream_take(reader);
    if (!reader->ready && reader->at < reader->count && reader->times[reader->at] < cursor->bound &&
        reader->tags[reader->at] == reader->tags[reader->at - 1])
        find_run(cursor, reader);
    return event;
}

/* Puts what is left of the run back in its window. */
static void cancel_run(struct cursor *cursor)
{
    struct stream_reader *reader = cursor->current;

    reader->at -= (uint32_t)(cursor->run.end - cursor->run.time);
    reader->shapes[reader->tags[reader->at]].rows = (uint64_t *)cursor->run.row;
    cursor->run.time = cursor->run.end;
}

struct stream_reader *cursor_lead(struct cursor *cursor, size_t most, size_t *count)
{
    struct stream_reader *reader = cursor->current;

    if (cursor->run.time != cursor->run.end)
        cancel_run(cursor);
    if (!reader || reader->at == reader->count || reader->times[reader->at] >= cursor->bound)
        reader = cursor->wide ? NULL : find_leader(cursor);
    if (!reader || reader->ready)
        return NULL;
    const int64_t *times = reader->times + reader->at;
    most = MIN(most, reader->count - reader->at);
    for (*count = times[most - 1] < cursor->bound ? most : 1;
         *count < most && times[*count] < cursor->bound;)
        ++*count;
    return reader;
}

/* Nothing that lies outside the streams' next `most` decoded events precedes this. */
static struct time_item find_limit(const struct cursor *cursor, size_t most, int64_t last)
{
    struct time_item limit = {last, SIZE_MAX, NULL};

    VEC_FOR_EACH (item, &cursor->heap) {
        const struct stream_reader *reader = item.owner;

        if (reader->at < reader->count)
            item.time = reader->times[MIN(reader->count, reader->at + most) - 1];
        if (time_item_precedes(&item, &limit))
            limit = item;
    }
    return limit;
}

/* Counts the item's events up to the limit, and moves its time past them. */
static size_t pass_stretch(struct time_item *item, const struct time_item *limit, size_t most)
{
    const struct stream_reader *reader = item->owner;
    size_t end = reader->at;

    for (size_t high = MIN(reader->count, end + most); end < high;) {
        size_t middle = (end + high) / 2;

        if (time_item_precedes(limit,
                               &(struct time_item){reader->times[middle], item->order, NULL}))
            high = middle;
        else
            end = middle + 1;
    }
    if (end > reader->at)
        item->time = reader->times[MIN(end, reader->count - 1)];
    return end - reader->at;
}

size_t cursor_stretches(struct cursor *cursor, size_t most, int64_t last,
                        struct stream_stretch stretches[CURSOR_STRETCHES_MAX])
{
    size_t count = 0;

    if (cursor->run.time != cursor->run.end)
        cancel_run(cursor);
    if (cursor->wide || !find_leader(cursor))
        return 0;
    struct time_item limit = find_limit(cursor, most, last);
    memset(stretches, 0, cursor->readers.count * sizeof *stretches);
    for (struct time_item *item = cursor->heap.items;
         item < cursor->heap.items + cursor->heap.count; item++)
        stretches[item->order] =
            (struct stream_stretch){item->owner, pass_stretch(item, &limit, most)};
    for (size_t i = 0; i < cursor->readers.count; i++)
        if (stretches[i].count)
            stretches[count++] = stretches[i];
    time_heap_make(cursor->heap.items, cursor->heap.count);
    cursor->current = NULL;
    return count;
}

const litl_event_t *cursor_step(struct cursor *cursor)
{
    struct stream_reader *reader = cursor->current;

    if (likely(reader && reader->at < reader->count && reader->times[reader->at] < cursor->bound))
        return stream_take(reader);
    return cursor->wide ? wide_next(cursor->wide) : switch_stream(cursor);
}
