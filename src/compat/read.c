/* The reading calls of LiTL 0.1: a cursor for each thread, whose event is laid out as a litl_t. */
#include "compat/fatal.h"
#include "format/record.h"
#include "litl_read.h"
#include "read/describe.h"
#include "read/merge.h"

/* What LiTL's reader adds to the recorded buffer size: its largest and smallest regular events. */
#define BUFFER_MARGIN ((litl_size_t)(2 * (LITL_BASE_SIZE + 1) + LITL_MAX_DATA))
#define NAMED_CODE 0xffffff00u

/* In each of these, the program sees the first member. */
struct thread_cursor {
    litl_read_thread_t public;
    struct merge merge;
    uint8_t *next, *end; /* in `ring`, where earlier events stay for a while, as in LiTL's buffer */
    int64_t time;
    int index;
    bool is_started;
    bool is_waiting; /* its event was read ahead for the process, and not yet given out */
    size_t ring_size;
    uint8_t *ring;
    litl_thread_pair_t pair;
    struct thread *thread;
};

struct process_cursor {
    litl_read_process_t public;
    struct merge_item *heap;
    size_t heap_count;
    bool is_sorted; /* the heap is in order, and its top is the thread whose event was given last */
    litl_process_header_t header;
    struct process *process;
    struct thread_cursor *threads;
};

struct trace_cursor {
    litl_read_trace_t public;
    struct process_cursor *current, *end, *processes;
    litl_general_header_t header;
    struct out text;
    struct input input;
};

static void *take_memory(struct input *input, size_t count, size_t size)
{
    void *memory = input_alloc(input, (count + 1) * size);

    if (!memory)
        compat_fail("out of memory");
    return memory;
}

static litl_med_size_t in_16_bits(size_t count)
{
    return (litl_med_size_t)MIN(count, UINT16_MAX);
}

static void set_up_process(struct process_cursor *cursor, struct process *process)
{
    size_t count = process->threads.count;
    struct input *input = process->input;

    cursor->process = process;
    cursor->threads = take_memory(input, count, sizeof *cursor->threads);
    cursor->heap = take_memory(input, count, sizeof *cursor->heap);
    cursor->public.threads = take_memory(input, count, sizeof(litl_read_thread_t *));
    cursor->public.header = &cursor->header;
    cursor->public.cur_index = -1;
    cursor->public.nb_threads = cursor->header.nb_threads = cursor->header.header_nb_threads =
        in_16_bits(count);
    snprintf((char *)cursor->header.process_name, sizeof cursor->header.process_name, "%s",
             process->info.name);
    cursor->header.buffer_size = process->buffer_size + BUFFER_MARGIN;
    cursor->header.trace_size =
        (litl_trace_size_t)(process->legacy ? process->legacy->body_size : process->size);
    cursor->header.offset =
        (litl_offset_t)(process->legacy ? process->legacy->body : process->base);
    for (size_t i = 0; i < count; i++) {
        struct thread_cursor *thread = &cursor->threads[i];

        thread->index = (int)i;
        thread->thread = process->threads.items[i];
        thread->public.cur_event.tid = thread->pair.tid = (litl_tid_t)thread->thread->info.handle;
        thread->public.thread_pair = &thread->pair;
        cursor->public.threads[i] = &thread->public;
    }
}

litl_read_trace_t *litl_read_open_trace(const char *path)
{
    struct trace_cursor *trace = calloc(1, sizeof *trace);

    if (!trace || !out_init(&trace->text, -1))
        compat_fail("out of memory");
    struct input *input = &trace->input;
    input->report = (struct report)REPORT_TO_STDERR;
    if (input_add(input, path ? path : ""))
        compat_fail(input->report.message);
    size_t count = input->processes.count;
    if (!count)
        compat_fail("the trace has no process that can be read");

    trace->current = trace->processes = take_memory(input, count, sizeof *trace->processes);
    trace->end = trace->processes + count;
    trace->public.f_handle = -1;
    trace->public.header = &trace->header;
    trace->public.nb_processes = trace->header.nb_processes = in_16_bits(count);
    trace->public.processes = take_memory(input, count, sizeof(litl_read_process_t *));
    for (size_t i = 0; i < count; i++) {
        set_up_process(&trace->processes[i], input->processes.items[i]);
        trace->public.processes[i] = &trace->processes[i].public;
    }
    const struct process *first = input->processes.items[0];
    snprintf((char *)trace->header.litl_ver, sizeof trace->header.litl_ver, "%s", first->version);
    snprintf((char *)trace->header.sysinfo, sizeof trace->header.sysinfo, "%s", first->system);
    return &trace->public;
}

void litl_read_init_processes(litl_read_trace_t *trace)
{
    (void)trace; /* opening has done it */
}

void litl_read_finalize_trace(litl_read_trace_t *public)
{
    struct trace_cursor *trace = (struct trace_cursor *)public;

    if (!trace)
        return;
    for (struct process_cursor *process = trace->processes; process < trace->end; process++)
        for (size_t i = 0; i < process->process->threads.count; i++) {
            merge_free(&process->threads[i].merge);
            free(process->threads[i].ring);
        }
    out_free(&trace->text);
    input_free(&trace->input);
    free(trace);
}

litl_general_header_t *litl_read_get_trace_header(litl_read_trace_t *trace)
{
    return trace->header;
}

litl_process_header_t *litl_read_get_process_header(litl_read_process_t *process)
{
    return process->header;
}

litl_size_t litl_read_get_buffer_size(litl_read_trace_t *trace)
{
    return trace->processes[0]->header->buffer_size;
}

void litl_read_set_buffer_size(litl_read_trace_t *public, litl_size_t bytes)
{
    struct trace_cursor *trace = (struct trace_cursor *)public;

    for (struct process_cursor *process = trace->processes; process < trace->end; process++)
        process->header.buffer_size = bytes;
}

/* Programs copy whole litl_t's and print raw data as strings, so zeros follow every event. */
static __attribute__((noinline)) void wrap_ring(struct thread_cursor *cursor, size_t size)
{
    const struct process *process = cursor->thread->process;
    size_t usual = process->input->stream_count <= 16 ? 16 << 10 : 2 << 10;

    if (size > cursor->ring_size) {
        free(cursor->ring);
        cursor->ring_size = MAX(size, usual);
        if (!(cursor->ring = calloc(1, cursor->ring_size + sizeof(litl_t))))
            compat_fail("out of memory");
    }
    cursor->next = cursor->ring;
    cursor->end = cursor->ring + cursor->ring_size;
}

ALWAYS_INLINE uint8_t *start_event(struct thread_cursor *cursor, uint32_t code, unsigned type,
                                   size_t size)
{
    if (unlikely((uintptr_t)cursor->next + RECORD_HEAD + size > (uintptr_t)cursor->end))
        wrap_ring(cursor, RECORD_HEAD + size);
    uint8_t *payload = record_put_head(cursor->next, (uint64_t)cursor->time, code, type, size);
    cursor->public.cur_event.event = (litl_t *)(cursor->next + RECORD_LITL_T);
    cursor->next = payload + size;
    return payload;
}

static __attribute__((noinline)) void
lay_out_other(struct trace_cursor *trace, struct thread_cursor *cursor, const litl_event_t *event)
{
    struct out *text = &trace->text;
    uint8_t *to;

    if (event->kind == LITL_KIND_REGULAR) {
        to = start_event(cursor, event->code, RECORD_REGULAR,
                         event->field_count * sizeof(litl_param_t));
        for (size_t i = 0; i < event->field_count; i++)
            memcpy(to + i * sizeof(litl_param_t), &(litl_param_t){(litl_param_t)event->values[i].u},
                   sizeof(litl_param_t));
    } else if (event_has_code(event)) {
        to = start_event(cursor, event->code, event->kind - LITL_KIND_REGULAR, event->data_size);
        memcpy(to, event->data, event->data_size);
        to[event->data_size] = 0;
    } else {
        text->at = text->start;
        out_text(text, describe_kind(event->kind));
        out_char(text, ' ');
        describe_name(text, event->name);
        describe_details(text, event, true);
        out_char(text, '\0');
        if (text->error)
            compat_fail("out of memory");
        size_t size = (size_t)(text->at - text->start);
        memcpy(start_event(cursor, NAMED_CODE + event->kind, RECORD_RAW, size), text->start, size);
    }
}

static __attribute__((noinline)) const litl_event_t *start_or_skip(struct thread_cursor *cursor,
                                                                   const litl_event_t *event)
{
    if (!cursor->is_started) {
        if (!merge_add(&cursor->merge, cursor->thread, INT64_MIN, true))
            compat_fail("out of memory");
        cursor->is_started = true;
        event = merge_switch(&cursor->merge);
    }
    /* A litl_t cannot carry the mark, so an event that is plainly half written is left out. */
    while (event && event_is_unfilled(event))
        event = merge_next(&cursor->merge);
    return event;
}

ALWAYS_INLINE bool advance(struct trace_cursor *trace, struct thread_cursor *cursor)
{
    const litl_event_t *event = merge_next(&cursor->merge);

    if (unlikely(!event || event->flags & LITL_UNCONFIRMED) &&
        !(event = start_or_skip(cursor, event))) {
        cursor->public.cur_event.event = NULL;
        return false;
    }
    cursor->time = event->time;
    size_t size = event->data_size;
    if (likely(event->kind == LITL_KIND_PACKED && size % 8 == 0 && size <= 32)) {
        const uint8_t *from = event->data;
        uint8_t *to = start_event(cursor, event->code, RECORD_PACKED, size);

#pragma GCC unroll 4
        for (size_t at = 0; at < 32; at += 8)
            if (at < size)
                memcpy(to + at, from + at, 8);
    } else {
        lay_out_other(trace, cursor, event);
    }
    return true;
}

static __attribute__((noinline)) bool advance_rarely(struct trace_cursor *trace,
                                                     struct thread_cursor *cursor)
{
    return advance(trace, cursor);
}

/* Gives every thread its next event, as LiTL does, and puts them in order. */
static __attribute__((noinline)) void sort_threads(struct trace_cursor *trace,
                                                   struct process_cursor *process)
{
    process->heap_count = 0;
    for (size_t i = 0; i < process->process->threads.count; i++) {
        struct thread_cursor *thread = &process->threads[i];

        if ((thread->is_waiting = thread->is_waiting || advance_rarely(trace, thread)))
            process->heap[process->heap_count++] = (struct merge_item){thread->time, i, thread};
    }
    merge_heapify(process->heap, process->heap_count);
    process->is_sorted = true;
    process->public.is_initialized = 1;
}

ALWAYS_INLINE litl_read_event_t *next_in_process(struct trace_cursor *trace,
                                                 struct process_cursor *process)
{
    struct merge_item *top = process->heap;

    if (unlikely(!process->is_sorted)) {
        sort_threads(trace, process);
    } else if (likely(process->heap_count)) {
        struct thread_cursor *last = top->owner;

        if (likely(advance(trace, last))) {
            if (likely(process->heap_count == 1))
                return &last->public.cur_event;
            last->is_waiting = true;
            top->time = last->time;
        } else {
            *top = top[--process->heap_count];
        }
        merge_sift(top, process->heap_count, 0);
    }
    if (!process->heap_count) {
        process->public.cur_index = -1;
        return NULL;
    }
    struct thread_cursor *thread = top->owner;
    thread->is_waiting = false;
    process->public.cur_index = thread->index;
    return &thread->public.cur_event;
}

litl_read_event_t *litl_read_next_process_event(litl_read_trace_t *trace,
                                                litl_read_process_t *process)
{
    return next_in_process((struct trace_cursor *)trace, (struct process_cursor *)process);
}

litl_read_event_t *litl_read_next_event(litl_read_trace_t *public)
{
    struct trace_cursor *trace = (struct trace_cursor *)public;

    for (; trace->current < trace->end; trace->current++) {
        litl_read_event_t *event = next_in_process(trace, trace->current);

        if (likely(event))
            return event;
    }
    return NULL;
}

litl_read_event_t *litl_read_next_thread_event(litl_read_trace_t *trace,
                                               litl_read_process_t *process,
                                               litl_read_thread_t *thread)
{
    struct thread_cursor *cursor = (struct thread_cursor *)thread;
    bool was_waiting = cursor->is_waiting;

    ((struct process_cursor *)process)->is_sorted = cursor->is_waiting = false;
    return was_waiting || advance_rarely((struct trace_cursor *)trace, cursor) ? &thread->cur_event
                                                                               : NULL;
}

void litl_read_reset_process(litl_read_process_t *public)
{
    struct process_cursor *process = (struct process_cursor *)public;
    struct trace_cursor *trace = (struct trace_cursor *)((char *)process->process->input -
                                                         offsetof(struct trace_cursor, input));

    for (size_t i = 0; i < process->process->threads.count; i++) {
        struct thread_cursor *thread = &process->threads[i];

        merge_clear(&thread->merge);
        thread->is_started = thread->is_waiting = false;
        thread->public.cur_event.event = NULL;
    }
    process->is_sorted = false;
    public->is_initialized = 0;
    public->cur_index = -1;
    trace->current = MIN(trace->current, process);
}
