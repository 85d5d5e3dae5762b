/* Texts that threads make in any order, written in the order of their numbers. A thread that is
 * ahead leaves its text for another to write, and goes on. */
#ifndef OUTPUT_PRINT_TEXT_QUEUE_H
#define OUTPUT_PRINT_TEXT_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/out.h"
#include "base/report_log.h"

#define TEXT_QUEUE_MAX 64

struct queued_text {
    struct out out;        /* once it is full, it waits for its turn and is written in parts */
    struct report_log log; /* messages that go just before it */
    size_t number;         /* set it before writing; they count from 0, with no gaps */
    struct text_queue *queue;
    struct queued_text *next;
};

struct text_queue {
    struct out *out; /* this and the next belong to the text whose turn it is */
    struct report *report;
    atomic_bool has_failed, lacks_memory; /* the first, for that or any other reason */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_written;
    size_t written, made, most;
    struct queued_text *unused, *ready[TEXT_QUEUE_MAX];
};

/* It holds `most` texts at most, which is up to TEXT_QUEUE_MAX. */
void text_queue_init(struct text_queue *queue, struct out *out, struct report *report, size_t most);

/* Makes it fail unless there is memory. */
void text_queue_check(struct text_queue *queue, bool has_memory);

/* An empty text, for which it may wait. Null when out of memory. */
struct queued_text *text_queue_take(struct text_queue *queue);

/* One of these gives it back: to be written, or unused and with no number. */
void text_queue_put(struct queued_text *text);
void text_queue_cancel(struct queued_text *text);

void text_queue_free(struct text_queue *queue);

#endif
