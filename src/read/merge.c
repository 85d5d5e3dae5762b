/* A heap of streams. A stream decodes nothing until its turn comes. */
#include "read/merge.h"

#include <stdlib.h>

#include "read/wide_merge.h"

void merge_heapify(struct merge_item *items, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        merge_sift(items, count, at);
}

void merge_clear(struct merge *merge)
{
    merge->run.time = merge->run.end;
    merge->current = NULL;
    merge->heap.count = merge->open_count = 0;
    wide_free(merge->wide);
    merge->wide = NULL;
}

void merge_free(struct merge *merge)
{
    wide_free(merge->wide);
    free(merge->heap.items);
    memset(merge, 0, sizeof *merge);
}

bool merge_add(struct merge *merge, const struct thread *thread, int64_t time, bool keep_steps)
{
    size_t first = merge->heap.count;

    merge->is_sorted = false;
    for (struct stream *stream = thread->streams; stream; stream = stream->sibling) {
        struct merge_item item = {.order = merge->heap.count, .owner = stream};

        stream->keeps_steps = keep_steps && thread->process->legacy;
        if (stream_seek(stream, time, &item.time) && !vec_push(&merge->heap, item))
            return false;
    }
    /* A thread lists its newest stream first. */
    for (size_t i = first; i < merge->heap.count; i++)
        merge->heap.items[i].order = first + (merge->heap.count - 1 - i);
    return true;
}

/* A program's hot loop leaves long stretches of one shape, which need no look at each event. */
static void find_run(struct merge *merge, struct stream *stream)
{
    uint32_t first = stream->at, end = first;
    uint64_t tag = stream->tags[first];
    struct event_layout *layout = &stream->layouts[tag];
    struct shape *shape = &stream->shapes[tag];

    if (layout->style != LAYOUT_VALUES && (layout->style != LAYOUT_BYTES || HOST_IS_BIG_ENDIAN))
        return;
    if (shape->row_count == stream->count && stream->times[stream->count - 1] < merge->bound)
        end = stream->count;
    while (end < stream->count && stream->tags[end] == tag && stream->times[end] < merge->bound)
        end++;
    merge->run =
        (struct run){.time = stream->times + first,
                     .end = stream->times + end,
                     .row = shape->rows,
                     .stride = shape->stride,
                     .event = &layout->event,
                     .row_member = layout->style == LAYOUT_VALUES ? (void *)&layout->event.values
                                                                  : (void *)&layout->event.data};
    shape->rows += (size_t)(end - first) * shape->stride;
    stream->at = end;
}

static bool go_wide(struct merge *merge, const struct input *input)
{
    if (merge->open_count >= input_wide_count(input))
        merge->wide = wide_new(merge->heap.items, merge->heap.count, input_budget(input));
    return merge->wide;
}

static bool refill(struct merge *merge, struct stream *stream)
{
    bool was_open = stream->decoder, is_open = stream_refill(stream);

    merge->open_count = merge->open_count + is_open - was_open;
    return is_open;
}

static __attribute__((noinline)) const litl_event_t *switch_stream(struct merge *merge)
{
    struct merge_item *items = merge->heap.items;

    if (unlikely(!merge->is_sorted))
        merge_heapify(items, merge->heap.count);
    merge->is_sorted = true;
    merge->current = NULL;
    while (merge->heap.count) {
        struct stream *stream = items->owner;

        if (unlikely(!stream->decoder) && go_wide(merge, stream->thread->process->input))
            return wide_next(merge->wide);
        if (stream->at < stream->count || refill(merge, stream))
            items->time = stream->times[stream->at];
        else
            *items = items[--merge->heap.count];
        merge_sift(items, merge->heap.count, 0);

        stream = items->owner;
        if (merge->heap.count && stream->at < stream->count) {
            merge->current = stream;
            merge->bound = merge->heap.count > 1 ? items[1].time : INT64_MAX;
            if (merge->heap.count > 2)
                merge->bound = MIN(merge->bound, items[2].time);
            const litl_event_t *event = stream_take(stream);
            if (!stream->ready && stream->at < stream->count &&
                stream->times[stream->at] < merge->bound &&
                stream->tags[stream->at] == stream->tags[stream->at - 1])
                find_run(merge, stream);
            return event;
        }
    }
    return NULL;
}

const litl_event_t *merge_step(struct merge *merge)
{
    struct stream *stream = merge->current;

    if (likely(stream && stream->at < stream->count && stream->times[stream->at] < merge->bound))
        return stream_take(stream);
    return merge->wide ? wide_next(merge->wide) : switch_stream(merge);
}
