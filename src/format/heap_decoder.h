/* What heap_unpack.c sets up from a chunk, and heap_window.c decodes its events with. */
#ifndef FORMAT_HEAP_DECODER_H
#define FORMAT_HEAP_DECODER_H

#include "format/codings.h"
#include "format/heap_model.h"
#include "format/unpack.h"

#define NO_ALLOC_SHAPE (NO_SHAPE + 1) /* which no pattern has */
#define SPARE_WORDS 2 /* after a shape's rows, since a pattern's first values are copied whole */

struct pattern {
    uint64_t first[2]; /* of its values */
    struct pattern *next;
    struct heap_brief brief; /* if it has the shape of plain allocations */
    uint32_t others;         /* where the rest of its values are in `values` */
    uint8_t shape, size_class;
};

struct heap_decoder {
    /* Places in the two streams are in bits. */
    size_t codes_at, codes_end, times_at, times_end;
    uint64_t time, step, last_released, fresh;
    struct scale_piece clock; /* with a rate of 0 if the times are nanoseconds */
    size_t taken, patterns_seen, sides_taken;
    bool has_failed;
    struct pattern *pattern;
    size_t free_shape, alloc_shape;
    VEC(struct pattern) patterns; /* from 1; the first has no shape, and stands for none */
    VEC(uint64_t) values, sides;
    struct heap_role roles[HEAP_MAX_SHAPES];
    struct huffman_entry codes[1 << HUFFMAN_MAX_BITS], times[2][1 << TIME_CODE_BITS];
    struct heap_history history;
};

/* A window's columns lie one after another, and then come its rows. */
enum { COLUMN_OF_ADDRESSES = 2, COLUMN_OF_BRIEFS };

static inline size_t columns_of(const struct unpacker *unpacker)
{
    return unpacker->wants_briefs ? COLUMN_OF_BRIEFS + 1 : COLUMN_OF_ADDRESSES;
}

/* How many rows of a shape a window has room for. The two quick paths count only afterwards. */
static inline size_t room_for(const struct unpacker *unpacker, size_t shape)
{
    return shape == unpacker->heap->free_shape || shape == unpacker->heap->alloc_shape
               ? unpacker->window
               : MIN(unpacker->window, unpacker->shapes.items[shape].left);
}

#endif
