/* Decodes the body of an events chunk, one window of events at a time. It trusts no byte. */
#ifndef FORMAT_UNPACK_H
#define FORMAT_UNPACK_H

#include "base/vec.h"
#include "format/column.h"
#include "format/heap_brief.h"

/* The events of a chunk that have one code, type and layout. */
struct shape {
    uint32_t code;
    uint8_t type;
    bool has_tail;
    bool is_recalled;
    uint8_t bytes;  /* held in words */
    uint8_t stride; /* words in a row; a tail's length is the last */
    uint32_t first_column;
    uint32_t left;           /* events not decoded yet */
    uint32_t last;           /* for repeats: the number of its latest event, from 1 */
    uint32_t tail, tail_end; /* offsets of the tails not decoded yet */

    /* The shape's events in the window, in order. */
    uint32_t row_count;
    uint64_t *rows;
    const uint8_t *tails;
};

/* The total length of the tails of its rows. */
static inline size_t shape_tail_size(const struct shape *shape)
{
    size_t size = 0;

    for (size_t row = 1; shape->has_tail && row <= shape->row_count; row++)
        size += (size_t)shape->rows[row * shape->stride - 1];
    return size;
}

/* Where the column of shapes is coded as repeats, its `tag_column` has the breaks. */
struct repeats {
    struct column runs;
    size_t breaks; /* that are left */
    size_t number, distance, run;
    uint16_t *history; /* the latest REPEATS_DEPTH shapes */
};

/* Two more columns of a window of heap events. */
struct heap_briefs {
    uint64_t *addresses; /* null if there are none */
    struct heap_brief *items;
    size_t alloc_shape, free_shape; /* of the plain ones; each may be past the last shape */
    size_t shape_count;
};

/* A zeroed one is ready for unpack_open, and can be reused for chunk after chunk. */
struct unpacker {
    const uint8_t *body;
    size_t left, window;
    struct column time_column, tag_column;
    VEC(struct shape) shapes;
    VEC(struct column) columns;
    VEC(uint64_t) memory;
    bool recalls, has_repeats;
    struct repeats repeats;
    struct recall *recall;

    /* For a body that is not in columns; see codings.h. */
    uint8_t coding;
    size_t event_count;
    struct heap_decoder *heap;
    bool wants_briefs;         /* set it before unpack_open */
    struct heap_briefs briefs; /* only a chunk of heap events sets them */

    /* The window: each event's time and shape number, and the numbers that occur. */
    uint64_t *times, *tags, *present;
    size_t present_count;
};

/* `body` stays the caller's, and has COLUMN_SLACK readable bytes past its end. Returns 0,
 * -EBADMSG or -ENOMEM. */
int unpack_open(struct unpacker *unpacker, const uint8_t *body, size_t size, size_t event_count,
                size_t window);

/* Returns how many events the new window holds: 0 at the end, or -EBADMSG. */
int unpack_up_to(struct unpacker *unpacker, size_t limit);

static inline int unpack_window(struct unpacker *unpacker)
{
    return unpack_up_to(unpacker, SIZE_MAX);
}

/* The same for a chunk of which only `tags` is wanted. They are not checked against the shapes. */
int unpack_tags(struct unpacker *unpacker);

/* The memory that it holds beyond a window. */
size_t unpack_size(const struct unpacker *unpacker);

void unpack_free(struct unpacker *unpacker);

#endif
