/* Turns a window's rows back into columns. */
#include "format/excerpt.h"

#include <stdlib.h>

/* Moves each shape's rows and tails past the events before `first`. */
static void pass_over(struct unpacker *unpacker, size_t first)
{
    struct shape *shapes = unpacker->shapes.items;

    for (size_t i = 0; i < unpacker->shapes.count; i++)
        shapes[i].row_count = 0;
    for (size_t i = 0; i < first; i++)
        shapes[unpacker->tags[i]].row_count++;
    for (struct shape *shape = shapes; shape < shapes + unpacker->shapes.count; shape++) {
        if (!shape->row_count)
            continue;
        shape->tails += shape_tail_size(shape);
        shape->rows += (size_t)shape->row_count * shape->stride;
        shape->row_count = 0;
    }
}

/* Counts each shape's rows, and returns how many events there are. */
static size_t choose_events(struct unpacker *unpacker, size_t first, size_t end, size_t event_size,
                            size_t limit)
{
    size_t at = first;

    for (size_t size = 0; at < end && size < limit; at++) {
        struct shape *shape = &unpacker->shapes.items[unpacker->tags[at]];

        size += event_size;
        shape->row_count++;
        if (shape->has_tail)
            size += (size_t)shape->rows[(size_t)shape->row_count * shape->stride - 1];
    }
    return at - first;
}

static size_t column_bound(size_t count)
{
    return count * COLUMN_VALUE_BOUND + COLUMN_SLACK;
}

static uint8_t *put_shape(uint8_t *to, const struct shape *shape, uint64_t *values)
{
    size_t tail_size = shape_tail_size(shape);

    to = varint_put(to, shape->code);
    *to++ = shape->type;
    to = varint_put(varint_put(to, 2u * shape->bytes + shape->has_tail), shape->row_count);
    for (size_t word = 0; word < shape->stride; word++) {
        for (size_t row = 0; row < shape->row_count; row++)
            values[row] = shape->rows[row * shape->stride + word];
        to = column_pack(to, values, shape->row_count, false);
    }
    if (shape->has_tail)
        to = (uint8_t *)memcpy(varint_put(to, tail_size), shape->tails, tail_size) + tail_size;
    return to;
}

bool excerpt_make(struct excerpt *excerpt, struct unpacker *unpacker, size_t first, size_t end,
                  size_t event_size, size_t limit)
{
    const struct shape *shapes = unpacker->shapes.items;
    uint32_t shape_count = 0;

    pass_over(unpacker, first);
    size_t count = excerpt->event_count = choose_events(unpacker, first, end, event_size, limit);
    size_t bound = VARINT_MAX + 2 * column_bound(count) + COLUMN_SLACK;
    if (!vec_reserve(&excerpt->values, count) ||
        !vec_reserve(&excerpt->numbers, unpacker->shapes.count))
        return false;
    for (size_t i = 0; i < unpacker->shapes.count; i++)
        if (shapes[i].row_count) {
            excerpt->numbers.items[i] = shape_count++;
            bound += (size_t)5 * VARINT_MAX + shapes[i].stride * column_bound(shapes[i].row_count) +
                     shape_tail_size(&shapes[i]);
        }
    if (!vec_reserve(&excerpt->body, bound))
        return false;

    uint8_t *to = varint_put(excerpt->body.items, shape_count);
    to = column_pack(to, unpacker->times + first, count, true);
    if (shape_count > 1) {
        for (size_t i = 0; i < count; i++)
            excerpt->values.items[i] = excerpt->numbers.items[unpacker->tags[first + i]];
        to = column_pack(to, excerpt->values.items, count, false);
    }
    for (size_t i = 0; i < unpacker->shapes.count; i++)
        if (shapes[i].row_count)
            to = put_shape(to, &shapes[i], excerpt->values.items);
    memset(to, 0, COLUMN_SLACK);
    excerpt->body.count = (size_t)(to - excerpt->body.items);
    return true;
}

void excerpt_free(struct excerpt *excerpt)
{
    free(excerpt->body.items);
    free(excerpt->values.items);
    free(excerpt->numbers.items);
}
