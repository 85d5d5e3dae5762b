/* Feeds a process's events to its heap. */
#include "config.h"

#include "analysis/heap/process_replay.h"

#define BLOCKS_IN_CACHE 16384

static void see_mark(struct process_replay *replay, const litl_event_t *event)
{
    const struct moment *mark = replay->mark;

    if (mark && event->time >= replay->heap->from && moment_matches(mark, event) &&
        (++replay->mark_count == mark->occurrence || mark->occurrence == MOMENT_LAST)) {
        replay->mark_step = replay->heap->step;
        replay->mark_time = event->time;
    }
}

/* In a large heap, each free would wait for memory twice. A stream whose window has just been
 * decoded knows its next frees, so their waits can overlap. */
static void prefetch_frees(const struct stream_reader *stream, const struct blocks *blocks)
{
    uint32_t at = 0;

    if (stream->ready || blocks->count < BLOCKS_IN_CACHE)
        return;
    while (at < stream->count && stream->layouts[stream->tags[at]].style != LAYOUT_FREE)
        at++;
    if (at == stream->count)
        return;
    const struct shape *frees = &stream->shapes[stream->tags[at]];
    for (uint32_t i = 0; i + 1 < frees->row_count; i++) {
        uint32_t first = *blocks_bucket(blocks, frees->rows[i]);

        __builtin_prefetch(&blocks->slots.items[first - (first > 0)]);
    }
}

void process_replay_run(struct process_replay *replay, struct read_context *context)
{
    struct process_heap *heap = replay->heap;
    struct cursor *cursor = &replay->cursor;
    int64_t until = MIN(replay->until, replay->last);
    uint64_t until_step = MIN(replay->until_step, replay->last_step);
    const litl_event_t *event = replay->waiting;

    if (replay->is_read)
        return;
    if (!replay->has_started) {
        /* Every thread and every earlier event, since any of them may free a block that counts. */
        cursor->shared_context = context;
        VEC_FOR_EACH (thread, &heap->process->threads)
            heap->has_failed |= !cursor_add(cursor, thread, INT64_MIN, false);
        event = heap->has_failed ? NULL : cursor_next(cursor);
        replay->has_started = true;
    }
    for (; event && event->time <= until && heap->step < until_step;
         event = cursor_next_mixed(cursor)) {
        process_heap_enter(heap, event);
        if (cursor->current && unlikely(cursor->current->at == 1))
            prefetch_frees(cursor->current, &heap->blocks);
        if (unlikely(event_is_mark(event)))
            see_mark(replay, event);
    }
    replay->is_read = !event || event->time > replay->last || heap->step == replay->last_step;
    replay->waiting = replay->is_read ? NULL : event;
    replay->next = replay->is_read ? heap->end : event->time;
    if (!replay->is_read)
        return;
    if (heap->changes.count) /* a damaged file may have events after its end */
        replay->next = MAX(replay->next, heap->changes.items[heap->changes.count - 1].time);
    cursor_free(cursor);
    process_heap_end_events(heap);
}
