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
    const struct thread_text *const *thread_texts;
    size_t count;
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

/* For going through a block in order. */
ALWAYS_INLINE const struct thread_text *row_block_thread(const struct row_block *block,
                                                         size_t index)
{
    const size_t ahead = 16;

    if (likely(index + ahead < block->count)) {
        __builtin_prefetch(block->thread_texts[index + ahead]);
        __builtin_prefetch(block->thread_texts[index + ahead]->bytes + ROW_SHORT_TEXT - 1);
    }
    return block->thread_texts[index];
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
