/* Writes a row for each event that passes a filter, on as many threads as the set allows. */
#ifndef OUTPUT_PRINT_ROWS_H
#define OUTPUT_PRINT_ROWS_H

#include "analysis/filter/filter.h"
#include "read/event_copy.h"

#define ROW_SHORT_TEXT 40

/* What the rows of one thread share. At least ROW_SHORT_TEXT bytes of it can be read. */
struct thread_text {
    size_t size;
    char bytes[];
};

/* Events in a row, as copies, and where their text goes. */
struct row_block {
    const struct event_copy *const *copies;
    size_t count;
    /* A copy's mark is the word in these at which its thread's text is. But the copies of a wide
     * merge, which lie far apart, have an index in `places` for that. */
    const char *thread_texts;
    const uint32_t *places;
    struct out *out;
    struct out *scratch; /* in memory, for any use */
};

struct row_format {
    /* Several threads call it at once. The sites of the events' stacks have been named. */
    void (*put_block)(const struct row_block *block, const void *context);
    void (*put_thread)(struct out *out, const litl_thread_info_t *thread, const void *context);
    const void *context;
    bool is_by_process; /* one after another, with LiTL's times as they are; else all by time */
};

/* Neither the output nor the set's messages depend on the number of threads. False when out of
 * memory. It stops early if the output fails. */
bool print_rows(struct trace_set *input, struct filter *filter, struct out *out,
                const struct row_format *format);

/* The leading digits of the time before. A zeroed one has none. */
struct time_digits {
    uint64_t high;
    size_t size;
    char text[PUT_MAX];
};

/* As put_uint, for times that lie close together. */
ALWAYS_INLINE char *row_put_time(char *to, uint64_t time, struct time_digits *digits)
{
    const uint64_t group = 100000000;

    if (unlikely(time < group))
        return put_uint(to, time);
    if (unlikely(digits->high != time / group)) {
        digits->high = time / group;
        digits->size = (size_t)(put_uint(digits->text, digits->high) - digits->text);
    }
    return put_eight_digits((char *)memcpy(to, digits->text, 16) + digits->size,
                            (uint32_t)(time % group));
}

/* A prefetch waits for its page walk, and in a batch of this many those overlap. */
#define ROW_FETCH_EVENTS ((size_t)32)

void row_block_fetch(const struct row_block *block, size_t index);

ALWAYS_INLINE const struct thread_text *row_block_text(const struct row_block *block, size_t place)
{
    return (const void *)(block->thread_texts + place * sizeof(struct thread_text));
}

/* For going through a block in order. */
ALWAYS_INLINE const struct thread_text *row_block_thread(const struct row_block *block,
                                                         size_t index)
{
    if (!block->places)
        return row_block_text(block, block->copies[index]->mark);
    if (!(index % ROW_FETCH_EVENTS))
        row_block_fetch(block, index);
    return row_block_text(block, block->places[block->copies[index]->mark]);
}

ALWAYS_INLINE void row_put_thread(struct out *out, const struct thread_text *text)
{
    if (text->size > ROW_SHORT_TEXT)
        out_bytes(out, text->bytes, text->size);
    else
        out->at =
            (char *)memcpy(out_room(out, ROW_SHORT_TEXT), text->bytes, ROW_SHORT_TEXT) + text->size;
}

#endif
