/* Each thread in turn copies a block of events from the one cursor. It formats them while the next
 * thread reads, and writes the text when the block before has been written. So a block stays in one
 * core's cache, and all that has state, as filters and names have, sees the events in order. */
#include "config.h"

#include "output/print/rows.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/report_log.h"
#include "output/print/stack.h"

/* Reading and writing take one thread at a time, and more than this many only wait for them. */
#define THREADS_MAX 16
#define TRIES 100000
#define BLOCK_BYTES ((size_t)192 << 10)
#define BLOCK_EVENTS (BLOCK_BYTES / sizeof(struct event_copy))
#define TEXT_BYTES ((size_t)1 << 20)

struct printer {
    struct trace_set *input;
    const struct row_format *format;
    struct out thread_bytes;    /* their thread_texts, one after another */
    struct table thread_places; /* by the address of a thread: 1 plus the offset of its text */

    pthread_mutex_t reading; /* guards these, and the set's report */
    struct selection selection;
    VEC(const struct thread_text *) stream_texts; /* for each of its cursor's readers */
    size_t next_process, blocks_read;
    const litl_event_t *held; /* the next event, if it has been taken from the cursor */
    bool has_ended;

    pthread_mutex_t lock; /* guards the next */
    size_t blocks_written;
    pthread_cond_t has_written;
    struct out *out;      /* this and the next belong to the block whose turn it is */
    struct report report; /* the set's, as it was */

    atomic_bool must_stop, lacks_memory;
    atomic_bool is_reading, has_next_reader; /* only hints */
};

struct worker {
    struct printer *printer;
    size_t number; /* of its block */
    VEC(char) bytes;
    const struct event_copy *copies[BLOCK_EVENTS];
    const struct thread_text *thread_texts[BLOCK_EVENTS];
    struct report_log log;
    struct out text, scratch;
};

static void check(struct printer *printer, bool has_memory)
{
    if (!has_memory)
        printer->must_stop = printer->lacks_memory = true;
}

static bool find_texts(struct printer *printer)
{
    const struct cursor *cursor = &printer->selection.cursor;

    if (!vec_reserve(&printer->stream_texts, cursor->readers.count))
        return false;
    for (size_t i = 0; i < cursor->readers.count; i++) {
        void *place =
            table_get(&printer->thread_places, (uintptr_t)cursor->readers.items[i].thread);

        printer->stream_texts.items[i] =
            (const void *)(printer->thread_bytes.start + ((uintptr_t)place - 1));
    }
    return true;
}

/* False at the end. */
static bool choose_threads(struct printer *printer)
{
    const struct trace_set *input = printer->input;

    if (printer->next_process == input->processes.count)
        return false;
    const struct process *process = input->processes.items[printer->next_process++];
    if (printer->format->is_by_process) {
        check(printer,
              selection_start(&printer->selection, process->threads.items, process->threads.count));
    } else {
        check(printer,
              selection_start(&printer->selection, input->threads.items, input->threads.count));
        printer->next_process = input->processes.count;
    }
    check(printer, find_texts(printer));
    return !printer->must_stop;
}

/* Gives the number of events. */
static size_t copy_events(struct printer *printer, struct worker *worker)
{
    const litl_event_t *event = printer->held;
    /* An event that is larger than a block has one to itself. */
    size_t size = event ? MAX(BLOCK_BYTES, event_copy_size(event)) : BLOCK_BYTES, count = 0;

    check(printer, vec_reserve(&worker->bytes, size));
    if (printer->must_stop)
        return 0;
    for (char *to = worker->bytes.items, *end = to + size; count < BLOCK_EVENTS; event = NULL) {
        while (likely(!event) && unlikely(!(event = selection_next(&printer->selection))))
            if (!choose_threads(printer)) {
                printer->has_ended = true;
                return count;
            }
        worker->copies[count] = (const void *)to;
        if (!(to = event_copy_pack(to, end, event)))
            break;
        worker->thread_texts[count] =
            printer->stream_texts.items[cursor_last_reader(&printer->selection.cursor)];
        if (event->stack)
            stack_name_sites(event);
        count++;
    }
    printer->held = event;
    return count;
}

/* Waking a thread takes a good part of a block's time, in which nobody would read. So the next in
 * line keeps trying for about that long. */
static void lock_reading(struct printer *printer)
{
    if (!atomic_exchange(&printer->has_next_reader, true)) {
        for (unsigned i = 0; i < TRIES && atomic_load(&printer->is_reading); i++)
            continue;
        printer->has_next_reader = false;
    }
    pthread_mutex_lock(&printer->reading);
    printer->is_reading = true;
}

/* False if there is none. Its messages wait until it is written. */
static bool read_block(struct printer *printer, struct worker *worker, size_t *count)
{
    struct report *report = &printer->input->report;

    lock_reading(printer);
    bool has_block = !printer->has_ended && !printer->must_stop;
    if (has_block) {
        worker->number = printer->blocks_read++;
        report_log_attach(&worker->log, report, &printer->report);
        *count = copy_events(printer, worker);
        report_log_end(&worker->log, report, 0);
    }
    pthread_mutex_unlock(&printer->reading);
    printer->is_reading = false;
    return has_block;
}

/* Takes a block's text: all of it, or a part whenever the buffer is full. */
static int write_text(void *context, const void *data, size_t size)
{
    struct worker *worker = context;
    struct printer *printer = worker->printer;
    struct out *out = printer->out;

    pthread_mutex_lock(&printer->lock);
    while (printer->blocks_written != worker->number)
        pthread_cond_wait(&printer->has_written, &printer->lock);
    pthread_mutex_unlock(&printer->lock);
    if (out->error)
        return -out->error;
    check(printer, !report_log_replay(&worker->log, &printer->report, 0));
    if (out->fd < 0 || out->encode)
        out_bytes(out, data, size);
    else if (!out_flush(out))
        out->error = -write_fully(out->fd, data, size);
    if (out->error)
        printer->must_stop = true;
    return -out->error;
}

/* With thousands of ranks, looking at each event's thread and process would miss in the cache and
 * the TLB. These texts lie close together. False when out of memory. */
static bool describe_threads(struct printer *printer)
{
    struct out *out = &printer->thread_bytes;
    bool has_memory = out_init(out, -1);

    for (size_t i = 0; has_memory && i < printer->input->threads.count; i++) {
        const struct thread *thread = printer->input->threads.items[i];
        size_t start = (size_t)(out->at - out->start);

        if (!filter_wants_thread(printer->selection.filter, thread))
            continue;
        out_bytes(out, &(size_t){0}, sizeof(struct thread_text));
        printer->format->put_thread(out, &thread->info, printer->format->context);
        memset(out_room(out, ROW_SHORT_TEXT), 0, ROW_SHORT_TEXT);
        has_memory = !out->error &&
                     table_put(&printer->thread_places, (uintptr_t)thread, (void *)(start + 1));
        if (has_memory) {
            struct thread_text *text = (struct thread_text *)(out->start + start);

            text->size = (size_t)(out->at - text->bytes);
            out->at = text->bytes + round_up(text->size, sizeof text->size);
        }
    }
    return has_memory;
}

/* False if there was none. */
static bool print_block(struct printer *printer, struct worker *worker)
{
    struct row_block block = {worker->copies, worker->thread_texts, 0, &worker->text,
                              &worker->scratch};

    if (!read_block(printer, worker, &block.count))
        return false;
    printer->format->put_block(&block, printer->format->context);
    check(printer, !worker->scratch.error);
    out_flush(&worker->text);
    pthread_mutex_lock(&printer->lock);
    printer->blocks_written++;
    pthread_cond_broadcast(&printer->has_written);
    pthread_mutex_unlock(&printer->lock);
    return true;
}

static void print_blocks(struct printer *printer, size_t most)
{
    struct worker *worker = calloc(1, sizeof *worker);
    char *text = worker ? malloc(TEXT_BYTES) : NULL;

    check(printer, text && out_init(&worker->scratch, -1));
    if (text) {
        worker->printer = printer;
        worker->text =
            (struct out){text, text, text + TEXT_BYTES, .encode = write_text, .encoder = worker};
        while (most-- && print_block(printer, worker))
            continue;
        out_free(&worker->text);
        out_free(&worker->scratch);
        free(worker->bytes.items);
        free(worker->log.bytes.items);
    }
    free(worker);
}

static int work(void *printer, size_t task, unsigned thread, struct report *report)
{
    (void)task, (void)thread, (void)report;
    print_blocks(printer, SIZE_MAX);
    return 0;
}

bool print_rows(struct trace_set *input, struct filter *filter, struct out *out,
                const struct row_format *format)
{
    unsigned threads = MIN(MAX(input->jobs, 1), THREADS_MAX);
    struct report unheard = {0};
    struct printer printer = {input,
                              format,
                              .reading = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_written = PTHREAD_COND_INITIALIZER,
                              .out = out,
                              .report = input->report};

    selection_init(&printer.selection, filter, input, format->is_by_process);
    printer.selection.cursor.jobs = threads;
    check(&printer, describe_threads(&printer));
    /* A small trace is not worth starting threads for. */
    print_blocks(&printer, 2);
    if (!printer.has_ended && !printer.must_stop)
        check(&printer, !parallel_run(&(struct parallel){threads, threads, &printer, .work = work},
                                      &unheard));
    cursor_free(&printer.selection.cursor);
    free(printer.stream_texts.items);
    out_free(&printer.thread_bytes);
    table_free(&printer.thread_places, NULL);
    input->report = printer.report;
    return !printer.lacks_memory;
}
