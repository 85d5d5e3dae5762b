/* Each thread in turn reads a block of events from the one cursor. It formats them while the next
 * thread reads, and the texts are written in order. So a block stays in one core's cache. */
#include "config.h"

#include "output/print/rows.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "output/print/row_source.h"
#include "output/print/text_queue.h"

/* Reading and writing take one thread at a time, and more than this many only wait for them. */
#define THREADS_MAX 16
#define TEXTS_PER_THREAD 3

/* A small trace is not worth starting threads for. */
#define BLOCKS_ALONE 4

_Static_assert(TEXT_QUEUE_MAX / TEXTS_PER_THREAD >= THREADS_MAX, "the queue can hold them");

struct printer {
    struct report report; /* the set's, as it was */
    struct text_queue queue;
    pthread_mutex_t reading; /* guards reading from the source, the set's report, and the next */
    size_t blocks_read;
    struct row_source source;
};

/* Fetches the copies of the batch after next, and the threads' texts of the next one. */
void row_block_fetch(const struct row_block *block, size_t index)
{
    const size_t batch = ROW_FETCH_EVENTS;

    for (size_t i = index ? index + 2 * batch : 0; i < MIN(index + 3 * batch, block->count); i++) {
        __builtin_prefetch(block->copies[i]);
        __builtin_prefetch(block->copies[i]->words + 2);
    }
    for (size_t i = index ? index + batch : 0; i < MIN(index + 2 * batch, block->count); i++) {
        const struct thread_text *text =
            row_block_text(block, block->places[block->copies[i]->mark]);

        __builtin_prefetch(text);
        __builtin_prefetch(text->bytes + ROW_SHORT_TEXT - 1);
    }
}

/* False if there is none. Its messages wait until it is written. */
static bool read_block(struct printer *printer, struct row_buffer *buffer, struct queued_text *text)
{
    struct report *report = &printer->source.input->report;

    pthread_mutex_lock(&printer->reading);
    bool has_block = !printer->source.has_ended && !printer->queue.has_failed;
    if (has_block) {
        text->number = printer->blocks_read++;
        report_log_attach(&text->log, report, &printer->report);
        text_queue_check(&printer->queue, row_source_read(&printer->source, buffer));
        report_log_end(&text->log, report, 0);
    }
    pthread_mutex_unlock(&printer->reading);
    return has_block;
}

static void do_due_tasks(struct printer *printer)
{
    for (size_t task;; row_source_do_task(&printer->source, task)) {
        pthread_mutex_lock(&printer->reading);
        bool has_task = row_source_claim_task(&printer->source, &task);
        pthread_mutex_unlock(&printer->reading);
        if (!has_task)
            return;
    }
}

/* False if there was none. */
static bool print_block(struct printer *printer, struct row_buffer *buffer, struct out *scratch)
{
    const struct row_format *format = printer->source.format;
    struct queued_text *text = text_queue_take(&printer->queue);

    if (!text)
        return false;
    if (!read_block(printer, buffer, text)) {
        text_queue_cancel(text);
        return false;
    }
    struct row_block block = {.out = &text->out, .scratch = scratch};
    row_source_prepare(&printer->source, buffer, &block);
    if (block.count)
        format->put_block(&block, format->context);
    row_source_release(&printer->source, buffer);
    text_queue_check(&printer->queue, !scratch->error);
    text_queue_put(text);
    return true;
}

static void print_blocks(struct printer *printer, size_t most)
{
    struct row_buffer *buffer = calloc(1, sizeof *buffer);
    struct out scratch;

    text_queue_check(&printer->queue, out_init(&scratch, -1) && buffer);
    while (buffer && most-- && print_block(printer, buffer, &scratch))
        if (buffer->was_wide)
            do_due_tasks(printer);
    if (buffer)
        row_buffer_free(buffer);
    free(buffer);
    out_free(&scratch);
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
    struct printer printer = {input->report, .reading = PTHREAD_MUTEX_INITIALIZER};
    struct parallel workers = {threads, threads, &printer, .work = work};
    struct text_queue *queue = &printer.queue;

    text_queue_init(queue, out, &printer.report, (size_t)TEXTS_PER_THREAD * threads);
    text_queue_check(queue, row_source_init(&printer.source, input, filter, format, threads));
    print_blocks(&printer, BLOCKS_ALONE);
    if (!printer.source.has_ended && !queue->has_failed)
        text_queue_check(queue, !parallel_run(&workers, &(struct report){0}));
    row_source_free(&printer.source);
    text_queue_free(queue);
    input->report = printer.report;
    return !queue->lacks_memory;
}
