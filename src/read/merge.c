/* A heap of streams. A stream decodes nothing until its turn comes. */
#include "read/merge.h"

#include <stdlib.h>

#include "read/wide_merge.h"

void merge_clear(struct merge *merge)
{
    for (size_t i = 0; i < merge->readers.count; i++)
        stream_close(&merge->readers.items[i]);
    merge->run.time = merge->run.end;
    merge->current = NULL;
    merge->readers.count = merge->heap.count = merge->open_count = 0;
    wide_free(merge->wide);
    merge->wide = NULL;
}

void merge_free(struct merge *merge)
{
    merge_clear(merge);
    if (merge->own_context)
        read_context_free(merge->own_context);
    free(merge->own_context);
    free(merge->readers.items);
    free(merge->heap.items);
    memset(merge, 0, sizeof *merge);
}

static struct read_context *find_context(struct merge *merge, struct input *input)
{
    if (merge->shared_context)
        return merge->shared_context;
    if (!merge->own_context && !(merge->own_context = calloc(1, sizeof *merge->own_context)))
        return NULL;
    merge->own_context->report = merge->report ? merge->report : &input->report;
    merge->own_context->wants_recorder_events = merge->wants_recorder_events;
    return merge->own_context;
}

bool merge_add(struct merge *merge, const struct thread *thread, int64_t time, bool keep_steps)
{
    struct read_context *context = find_context(merge, thread->process->input);
    size_t first = merge->heap.count;

    merge->is_sorted = false;
    for (struct stream *stream = thread->streams; context && stream; stream = stream->sibling) {
        struct stream_reader reader = {.from = time,
                                       .last = merge->has_last ? merge->last : INT64_MAX,
                                       .stream = stream,
                                       .thread = thread,
                                       .context = context,
                                       .keeps_steps = keep_steps && thread->process->legacy};
        struct time_item item = {0};
        int found = stream_start(&reader, &item.time);

        if (found < 0 ||
            (found && !(vec_push(&merge->readers, reader) && vec_push(&merge->heap, item))))
            return false;
    }
    /* A thread lists its newest stream first. */
    for (size_t i = first; i < merge->heap.count; i++)
        merge->heap.items[i].order = first + (merge->heap.count - 1 - i);
    return context;
}

/* Only now have the readers stopped moving. */
static void sort(struct merge *merge)
{
    for (size_t i = 0; i < merge->heap.count; i++)
        merge->heap.items[i].owner = &merge->readers.items[i];
    time_heap_make(merge->heap.items, merge->heap.count);
    merge->is_sorted = true;
}

/* A program's hot loop leaves long stretches of one shape, which need no look at each event. */
static void find_run(struct merge *merge, struct stream_reader *reader)
{
    uint32_t first = reader->at, end = first;
    uint64_t tag = reader->tags[first];
    struct event_layout *layout = &reader->layouts[tag];
    struct shape *shape = &reader->shapes[tag];

    if (layout->style != LAYOUT_VALUES && (layout->style != LAYOUT_BYTES || HOST_IS_BIG_ENDIAN))
        return;
    if (shape->row_count == reader->count && reader->times[reader->count - 1] < merge->bound)
        end = reader->count;
    while (end < reader->count && reader->tags[end] == tag && reader->times[end] < merge->bound)
        end++;
    merge->run =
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

static bool go_wide(struct merge *merge, const struct input *input)
{
    if (merge->open_count >= input_wide_count(input))
        merge->wide = wide_new(merge->heap.items, merge->heap.count, input_budget(input));
    return merge->wide;
}

static bool refill(struct merge *merge, struct stream_reader *reader)
{
    bool was_open = reader->decoder, is_open = stream_refill(reader);

    merge->open_count = merge->open_count + is_open - was_open;
    return is_open;
}

static __attribute__((noinline)) const litl_event_t *switch_stream(struct merge *merge)
{
    struct time_item *items = merge->heap.items;

    if (unlikely(!merge->is_sorted))
        sort(merge);
    merge->current = NULL;
    while (merge->heap.count) {
        struct stream_reader *reader = items->owner;

        if (unlikely(!reader->decoder) && go_wide(merge, reader->thread->process->input))
            return wide_next(merge->wide);
        if (reader->at < reader->count || refill(merge, reader))
            items->time = reader->times[reader->at];
        else
            *items = items[--merge->heap.count];
        time_heap_sift(items, merge->heap.count, 0);

        reader = items->owner;
        if (merge->heap.count && reader->at < reader->count) {
            merge->current = reader;
            merge->bound = merge->heap.count > 1 ? items[1].time : INT64_MAX;
            if (merge->heap.count > 2)
                merge->bound = MIN(merge->bound, items[2].time);
            const litl_event_t *event = stream_take(reader);
            if (!reader->ready && reader->at < reader->count &&
                reader->times[reader->at] < merge->bound &&
                reader->tags[reader->at] == reader->tags[reader->at - 1])
                find_run(merge, reader);
            return event;
        }
    }
    return NULL;
}

const litl_event_t *merge_step(struct merge *merge)
{
    struct stream_reader *reader = merge->current;

    if (likely(reader && reader->at < reader->count && reader->times[reader->at] < merge->bound))
        return stream_take(reader);
    return merge->wide ? wide_next(merge->wide) : switch_stream(merge);
}
