/* Cuts the events that pass a filter into blocks. Reading takes one thread at a time, so it leaves
 * what it can, such as sorting, to be done afterwards by many at once. */
#ifndef OUTPUT_PRINT_ROW_SOURCE_H
#define OUTPUT_PRINT_ROW_SOURCE_H

#include <pthread.h>

#include "base/radix_sort.h"
#include "output/print/rows.h"

#define ROW_BLOCK_EVENTS ((size_t)4096)
#define ROW_STRETCH_EVENTS ((size_t)128)
#define ROW_BUFFER_EVENTS (ROW_BLOCK_EVENTS + CURSOR_STRETCHES_MAX * ROW_STRETCH_EVENTS)

struct row_source {
    struct trace_set *input;
    const struct row_format *format;
    struct out thread_bytes; /* their thread_texts, one after another */
    struct table
        thread_places; /* by the address of a thread: 1 plus the word that its text is at */
    bool is_plain;     /* nothing with state, as names have, needs the events in order */

    struct selection selection;
    VEC(uint32_t) places; /* that word, for each of its cursor's readers */
    size_t next_process;
    bool takes_stretches, has_ended;
    pthread_rwlock_t slice; /* held for reading while a wide merge's copies or tasks are out */
};

/* Holds a block. A zeroed one is empty. */
struct row_buffer {
    VEC(char *) pieces; /* of memory for copies; only the first is kept for the next block */
    char *at, *end;
    size_t count;
    bool is_borrowed, is_unsorted;
    bool was_wide; /* the latest block came from a wide merge, so there may be tasks */
    struct radix_item items[ROW_BUFFER_EVENTS], spare[ROW_BUFFER_EVENTS];
    const struct event_copy *copies[ROW_BUFFER_EVENTS];
};

/* Both give false when out of memory. The blocks do not depend on `jobs`, and may be empty. */
bool row_source_init(struct row_source *source, struct trace_set *input, struct filter *filter,
                     const struct row_format *format, unsigned jobs);
bool row_source_read(struct row_source *source, struct row_buffer *buffer);

/* Instead of a read: takes a task that makes a later one faster, if there is any. The same thread
 * then does it, while others may read. */
bool row_source_claim_task(struct row_source *source, size_t *task);
void row_source_do_task(struct row_source *source, size_t task);

/* After each read, the same thread calls these, around its use of the block, whose events the first
 * fills in. Others may read meanwhile. */
void row_source_prepare(const struct row_source *source, struct row_buffer *buffer,
                        struct row_block *block);
void row_source_release(struct row_source *source, struct row_buffer *buffer);

void row_source_free(struct row_source *source);
void row_buffer_free(struct row_buffer *buffer);

#endif
