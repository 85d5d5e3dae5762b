/* The reading calls of LiTL 0.1, over one cursor for each thread. */
#include "compat/fatal.h"
#include "compat/thread_cursor.h"
#include "litl_read.h"
#include "read/align.h"
#include "read/totals_reader.h"

/* What LiTL's reader adds to the recorded buffer size: its largest and smallest regular events. */
#define BUFFER_MARGIN ((litl_size_t)(2 * (LITL_BASE_SIZE + 1) + LITL_MAX_DATA))

/* In both of these, the program sees the first member. */
struct process_cursor {
    litl_read_process_t public;
    struct time_item *heap;
    size_t heap_count;
    bool is_sorted; /* the heap is in order, and its top is the thread whose event was given last */
    litl_process_header_t header;
    struct process *process;
    struct thread_cursor *threads;
};

struct trace_cursor {
    litl_read_trace_t public;
    struct thread_cursor *alone; /* of the current process, once only one thread has events left */
    struct process_cursor *current, *end, *processes;
    litl_general_header_t header;
    struct out text;
    struct read_context context;
    struct trace_set input;
};

static void *alloc_or_exit(struct trace_set *input, size_t count, size_t size)
{
    void *memory = trace_set_alloc(input, (count + 1) * size);

    if (!memory)
        compat_fail("out of memory");
    return memory;
}

static litl_med_size_t in_16_bits(size_t count)
{
    return (litl_med_size_t)MIN(count, UINT16_MAX);
}

static void set_up_process(struct process_cursor *cursor, struct process *process,
                           struct trace_cursor *trace)
{
    size_t count = process->threads.count;
    struct trace_set *input = process->input;

    cursor->process = process;
    cursor->threads = alloc_or_exit(input, count, sizeof *cursor->threads);
    cursor->heap = alloc_or_exit(input, count, sizeof *cursor->heap);
    cursor->public.threads = alloc_or_exit(input, count, sizeof(litl_read_thread_t *));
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
        thread_cursor_init(&cursor->threads[i], process->threads.items[i], &trace->text,
                           &trace->context);
        cursor->public.threads[i] = &cursor->threads[i].public;
    }
}

litl_read_trace_t *litl_read_open_trace(const char *path)
{
    struct trace_cursor *trace = calloc(1, sizeof *trace);

    if (!trace || !out_init(&trace->text, -1))
        compat_fail("out of memory");
    struct trace_set *input = &trace->input;
    input->report = (struct report)REPORT_TO_STDERR;
    trace->context.report = &input->report;
    if (trace_set_add(input, path ? path : "") || totals_refuse(input, 0, "reading events"))
        compat_fail(input->report.message);
    align_input(input);
    size_t count = input->processes.count;
    if (!count)
        compat_fail("the trace has no process that can be read");

    trace->current = trace->processes = alloc_or_exit(input, count, sizeof *trace->processes);
    trace->end = trace->processes + count;
    trace->public.f_handle = -1;
    trace->public.header = &trace->header;
    trace->public.nb_processes = trace->header.nb_processes = in_16_bits(count);
    trace->public.processes = alloc_or_exit(input, count, sizeof(litl_read_process_t *));
    for (size_t i = 0; i < count; i++) {
        set_up_process(&trace->processes[i], input->processes.items[i], trace);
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
        for (size_t i = 0; i < process->process->threads.count; i++)
            thread_cursor_free(&process->threads[i]);
    read_context_free(&trace->context);
    out_free(&trace->text);
    trace_set_free(&trace->input);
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

/* Gives every thread its next event, as LiTL does, and puts them in order. */
static __attribute__((noinline)) void sort_threads(struct process_cursor *process)
{
    process->heap_count = 0;
    for (size_t i = 0; i < process->process->threads.count; i++) {
        struct thread_cursor *thread = &process->threads[i];

        if ((thread->is_waiting = thread->is_waiting || thread_cursor_advance(thread)))
            process->heap[process->heap_count++] =
                (struct time_item){thread_cursor_time(thread), i, thread};
    }
    time_heap_make(process->heap, process->heap_count);
    process->is_sorted = true;
    process->public.is_initialized = 1;
}

static litl_read_event_t *next_in_process(struct process_cursor *process)
{
    struct time_item *top = process->heap;

    if (unlikely(!process->is_sorted)) {
        sort_threads(process);
    } else if (process->heap_count) {
        struct thread_cursor *last = top->owner;

        if ((last->is_waiting = thread_cursor_advance(last)))
            top->time = thread_cursor_time(last);
        else
            *top = top[--process->heap_count];
        time_heap_sift(top, process->heap_count, 0);
    }
    if (!process->heap_count) {
        process->public.cur_index = -1;
        return NULL;
    }
    struct thread_cursor *thread = top->owner;
    thread->is_waiting = false;
    process->public.cur_index = (int)top->order;
    return &thread->public.cur_event;
}

litl_read_event_t *litl_read_next_process_event(litl_read_trace_t *trace,
                                                litl_read_process_t *process)
{
    (void)trace;
    return next_in_process((struct process_cursor *)process);
}

static __attribute__((noinline)) litl_read_event_t *next_in_trace(struct trace_cursor *trace)
{
    for (trace->alone = NULL; trace->current < trace->end; trace->current++) {
        litl_read_event_t *event = next_in_process(trace->current);

        if (!event)
            continue;
        if (trace->current->heap_count == 1)
            trace->alone = trace->current->heap->owner;
        return event;
    }
    return NULL;
}

litl_read_event_t *litl_read_next_event(litl_read_trace_t *public)
{
    struct trace_cursor *trace = (struct trace_cursor *)public;
    struct thread_cursor *thread = trace->alone;

    if (!thread || thread->queued == thread->next)
        return next_in_trace(trace);
    thread_cursor_advance(thread);
    return &thread->public.cur_event;
}

litl_read_event_t *litl_read_next_thread_event(litl_read_trace_t *trace,
                                               litl_read_process_t *process,
                                               litl_read_thread_t *thread)
{
    struct thread_cursor *cursor = (struct thread_cursor *)thread;
    bool was_waiting = cursor->is_waiting;

    ((struct trace_cursor *)trace)->alone = NULL;
    ((struct process_cursor *)process)->is_sorted = cursor->is_waiting = false;
    return was_waiting || thread_cursor_advance(cursor) ? &thread->cur_event : NULL;
}

void litl_read_reset_process(litl_read_process_t *public)
{
    struct process_cursor *process = (struct process_cursor *)public;
    struct trace_cursor *trace = (struct trace_cursor *)((char *)process->process->input -
                                                         offsetof(struct trace_cursor, input));

    for (size_t i = 0; i < process->process->threads.count; i++)
        thread_cursor_rewind(&process->threads[i]);
    process->is_sorted = false;
    public->is_initialized = 0;
    public->cur_index = -1;
    trace->alone = NULL;
    trace->current = MIN(trace->current, process);
}
