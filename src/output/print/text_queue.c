/* Whoever puts the text whose turn it is writes that, and all that are ready after it. */
#include "output/print/text_queue.h"

#include <stdlib.h>

#define TEXT_BYTES ((size_t)1 << 20)

void text_queue_init(struct text_queue *queue, struct out *out, struct report *report, size_t most)
{
    *queue = (struct text_queue){out, report, .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .has_written = PTHREAD_COND_INITIALIZER, .most = most};
}

void text_queue_check(struct text_queue *queue, bool has_memory)
{
    if (!has_memory)
        queue->has_failed = queue->lacks_memory = true;
}

static int write_in_turn(void *context, const void *data, size_t size)
{
    struct queued_text *text = context;
    struct text_queue *queue = text->queue;
    struct out *out = queue->out;

    pthread_mutex_lock(&queue->lock);
    while (queue->written != text->number)
        pthread_cond_wait(&queue->has_written, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    /* After a failure, how far others have read is chance, so their messages are dropped too. */
    if (!out->error) {
        text_queue_check(queue, !report_log_replay(&text->log, queue->report, 0));
        if (out->fd < 0 || out->encode)
            out_bytes(out, data, size);
        else if (!out_flush(out))
            out->error = -write_fully(out->fd, data, size);
    }
    if (out->error)
        queue->has_failed = true;
    return 0;
}

static struct queued_text *new_text(struct text_queue *queue)
{
    struct queued_text *text = malloc(sizeof *text + TEXT_BYTES);

    text_queue_check(queue, text);
    if (text) {
        char *start = (char *)(text + 1);

        /* It needs a descriptor only so as not to grow. */
        *text = (struct queued_text){{start, start, start + TEXT_BYTES, 0, 0, write_in_turn, text},
                                     .queue = queue};
        queue->made++;
    }
    return text;
}

struct queued_text *text_queue_take(struct text_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->unused && queue->made == queue->most)
        pthread_cond_wait(&queue->has_written, &queue->lock);
    struct queued_text *text = queue->unused;
    if (text)
        queue->unused = text->next;
    else
        text = new_text(queue);
    pthread_mutex_unlock(&queue->lock);
    return text;
}

static void recycle(struct text_queue *queue, struct queued_text *text)
{
    text->next = queue->unused;
    queue->unused = text;
    pthread_cond_broadcast(&queue->has_written);
}

void text_queue_put(struct queued_text *text)
{
    struct text_queue *queue = text->queue;

    pthread_mutex_lock(&queue->lock);
    queue->ready[text->number % TEXT_QUEUE_MAX] = text;
    while ((text = queue->ready[queue->written % TEXT_QUEUE_MAX])) {
        queue->ready[queue->written % TEXT_QUEUE_MAX] = NULL;
        pthread_mutex_unlock(&queue->lock);
        out_flush(&text->out);
        pthread_mutex_lock(&queue->lock);
        queue->written++;
        recycle(queue, text);
    }
    pthread_mutex_unlock(&queue->lock);
}

void text_queue_cancel(struct queued_text *text)
{
    struct text_queue *queue = text->queue;

    pthread_mutex_lock(&queue->lock);
    recycle(queue, text);
    pthread_mutex_unlock(&queue->lock);
}

void text_queue_free(struct text_queue *queue)
{
    for (struct queued_text *text; (text = queue->unused); free(text)) {
        queue->unused = text->next;
        free(text->log.bytes.items);
    }
}
