/* Turns the reader's events back into records. */
#include "compat/thread_cursor.h"

#include "compat/fatal.h"
#include "read/event_text.h"

void thread_cursor_init(struct thread_cursor *cursor, struct thread *thread, struct out *text,
                        struct read_context *context)
{
    cursor->events.shared_context = context;
    cursor->events.wants_earlier = true;
    cursor->thread = thread;
    cursor->text = text;
    cursor->public.cur_event.tid = cursor->pair.tid = (litl_tid_t)thread->info.handle;
    cursor->public.thread_pair = &cursor->pair;
}

void thread_cursor_rewind(struct thread_cursor *cursor)
{
    cursor_clear(&cursor->events);
    cursor->queued = cursor->next;
    cursor->is_started = cursor->is_waiting = false;
    cursor->public.cur_event.event = NULL;
}

void thread_cursor_free(struct thread_cursor *cursor)
{
    cursor_free(&cursor->events);
    free(cursor->ring);
}

static __attribute__((noinline)) void wrap_ring(struct thread_cursor *cursor, size_t size)
{
    size_t usual = cursor->thread->process->input->stream_count <= 16 ? 16 << 10 : 2 << 10;

    if (size > cursor->ring_size) {
        free(cursor->ring);
        cursor->ring_size = MAX(size, usual);
        /* Programs copy whole litl_t's, however short the event. */
        if (!(cursor->ring = calloc(1, cursor->ring_size + sizeof(litl_t))))
            compat_fail("out of memory");
    }
    cursor->next = cursor->ring;
}

/* Returns where the payload goes. */
ALWAYS_INLINE uint8_t *queue(struct thread_cursor *cursor, int64_t time, uint32_t code,
                             unsigned type, size_t size)
{
    cursor->stride = record_head_size(type) + size;
    if (unlikely(cursor->stride > cursor->ring_size - (size_t)(cursor->next - cursor->ring)))
        wrap_ring(cursor, cursor->stride);
    cursor->queued = cursor->next;
    cursor->next += cursor->stride;
    return record_put_head(cursor->queued, (uint64_t)time, code, type, size);
}

static void queue_described(struct thread_cursor *cursor, const litl_event_t *event)
{
    struct out *text = cursor->text;

    text->at = text->start;
    uint32_t code = describe_as_raw(text, event);
    if (text->error)
        compat_fail("out of memory");
    size_t size = (size_t)(text->at - text->start);
    memcpy(queue(cursor, event->time, code, RECORD_RAW, size), text->start, size);
}

static void queue_event(struct thread_cursor *cursor, const litl_event_t *event)
{
    uint8_t *to;

    if (event->kind == LITL_KIND_REGULAR) {
        to = queue(cursor, event->time, event->code, RECORD_REGULAR,
                   event->field_count * sizeof(litl_param_t));
        for (size_t i = 0; i < event->field_count; i++, to += sizeof(litl_param_t))
            memcpy(to, &(litl_param_t){(litl_param_t)event->values[i].u}, sizeof(litl_param_t));
    } else if (event_has_code(event)) {
        to = queue(cursor, event->time, event->code, event->kind - LITL_KIND_REGULAR,
                   event->data_size);
        memcpy(to, event->data, event->data_size);
        to[event->data_size] = 0; /* programs print raw data as a string */
    } else {
        queue_described(cursor, event);
    }
}

/* Each record's last word may spill into the next record, which is written after it. */
ALWAYS_INLINE void copy_rows(uint8_t *to, const struct run *run, size_t count, size_t stride,
                             size_t head, size_t words)
{
    const int64_t *times = run->time;
    const uint64_t *row = run->row;
    uint8_t model[16] = {0};

    memcpy(model, to - stride + RECORD_CODE, head - RECORD_CODE);
    for (size_t i = 0; i < count; i++, to += stride) {
        memcpy(to, &times[i], 8);
        memcpy(to + RECORD_CODE, model, sizeof model);
        for (size_t word = 0; word < words; word++)
            memcpy(to + head + 8 * word, row++, 8);
    }
}

/* Queues events that are like the one just queued, straight from their rows. It leaves half the
 * ring alone, so that the events before them stay. */
static void queue_run(struct thread_cursor *cursor, struct run *run)
{
    size_t stride = cursor->stride, head = record_head_size(cursor->queued[RECORD_TYPE]);
    size_t room =
        MIN(cursor->ring_size / 2, cursor->ring_size - (size_t)(cursor->next - cursor->ring));
    size_t count = MIN((size_t)(run->end - run->time), room / stride);

    if (run->stride == 1)
        copy_rows(cursor->next, run, count, stride, head, 1);
    else if (run->stride == 2)
        copy_rows(cursor->next, run, count, stride, head, 2);
    else
        copy_rows(cursor->next, run, count, stride, head, run->stride);
    cursor->next += count * stride;
    run->time += count;
    run->row += count * run->stride;
}

bool thread_cursor_fill(struct thread_cursor *cursor)
{
    struct run *run = &cursor->events.run;
    const litl_event_t *event;

    if (unlikely(!cursor->is_started) &&
        !cursor_add(&cursor->events, cursor->thread, INT64_MIN, true))
        compat_fail("out of memory");
    cursor->is_started = true;
    /* A litl_t cannot carry the mark, so an event that is plainly half written is left out. */
    do
        event = cursor_next(&cursor->events);
    while (event && unlikely(event->flags) && event_is_unfilled(event));
    if (!event)
        return false;
    queue_event(cursor, event);
    if (run->time != run->end && run->event == event && !event->flags && !RECORD_LITL_T &&
        (event->kind == LITL_KIND_PACKED || event->kind == LITL_KIND_REGULAR))
        queue_run(cursor, run);
    return true;
}
