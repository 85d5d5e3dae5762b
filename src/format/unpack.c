/* Checks a chunk's shapes, and turns its columns back into rows. */
#include "format/unpack.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "format/codings.h"
#include "format/layout.h"
#include "format/recall.h"
#include "format/repeats.h"

/* A vector that is stored across two cache lines costs twice as much. */
#define LINE_WORDS ((size_t)8)

struct parser {
    const uint8_t *body;
    size_t size, offset;
    struct column heads[HEAD_ITEMS]; /* with repeats */
};

static bool take_number(struct parser *parser, uint64_t limit, uint64_t *number)
{
    if (parser->offset >= parser->size)
        return false;
    parser->offset = (size_t)(varint_get(parser->body + parser->offset, number) - parser->body);
    return parser->offset <= parser->size && *number <= limit;
}

static bool take_column(struct parser *parser, struct column *column, size_t count)
{
    return column_open(column, parser->body, parser->size, &parser->offset, count);
}

static bool take_tags(struct parser *parser, struct unpacker *unpacker, size_t count,
                      size_t shape_count)
{
    struct repeats *repeats = &unpacker->repeats;
    uint64_t breaks;

    if (parser->offset >= parser->size || parser->body[parser->offset] != REPEATS_MODE)
        return take_column(parser, &unpacker->tag_column, count);
    parser->offset++;
    if (!take_number(parser, count, &breaks))
        return false;
    *repeats = (struct repeats){.breaks = (size_t)breaks, .history = repeats->history};
    unpacker->has_repeats = true;
    bool is_whole = take_column(parser, &unpacker->tag_column, repeats->breaks) &&
                    take_column(parser, &repeats->runs, repeats->breaks);
    for (size_t i = 0; is_whole && i < HEAD_ITEMS; i++)
        is_whole = take_column(parser, &parser->heads[i], shape_count);
    return is_whole;
}

static bool take_head(struct parser *parser, bool has_repeats, size_t max_count,
                      uint64_t head[HEAD_ITEMS])
{
    const uint64_t limits[HEAD_ITEMS] = {UINT32_MAX, UINT8_MAX, 2 * RECORD_MAX_WORD_BYTES + 1,
                                         max_count};

    for (size_t i = 0; i < HEAD_ITEMS; i++)
        if (!has_repeats && i == HEAD_TYPE)
            head[i] = parser->body[parser->offset++];
        else if (has_repeats ? !column_read(&parser->heads[i], parser->body, &head[i], 1, 1) ||
                                   head[i] > limits[i]
                             : !take_number(parser, limits[i], &head[i]))
            return false;
    return head[HEAD_COUNT];
}

static int take_shape(struct parser *parser, struct unpacker *unpacker, size_t max_count)
{
    uint64_t head[HEAD_ITEMS], tail_bytes = 0;

    if (!take_head(parser, unpacker->has_repeats, max_count, head))
        return -EBADMSG;
    uint8_t type = (uint8_t)head[HEAD_TYPE];
    uint64_t layout = head[HEAD_LAYOUT];
    struct shape shape = {.code = (uint32_t)head[HEAD_CODE],
                          .type = type & ~RECORD_RECALLED,
                          .is_recalled = type & RECORD_RECALLED,
                          .has_tail = layout & 1,
                          .bytes = (uint8_t)(layout / 2),
                          .stride = (uint8_t)((layout / 2 + 7) / 8 + (layout & 1)),
                          .first_column = (uint32_t)unpacker->columns.count,
                          .left = (uint32_t)head[HEAD_COUNT]};
    if (shape.is_recalled && shape.bytes < 8)
        return -EBADMSG;
    unpacker->recalls |= shape.is_recalled;
    if (!vec_reserve(&unpacker->columns, unpacker->columns.count + shape.stride))
        return -ENOMEM;
    for (unsigned i = 0; i < shape.stride; i++)
        if (!take_column(parser, &unpacker->columns.items[unpacker->columns.count++], shape.left))
            return -EBADMSG;
    if (shape.has_tail && (!take_number(parser, parser->size, &tail_bytes) ||
                           tail_bytes > parser->size - parser->offset))
        return -EBADMSG;
    shape.tail = (uint32_t)parser->offset;
    parser->offset += (size_t)tail_bytes;
    shape.tail_end = (uint32_t)parser->offset;
    return vec_push(&unpacker->shapes, shape) ? 0 : -ENOMEM;
}

static int open_coded(struct unpacker *unpacker, const uint8_t *body, size_t size,
                      size_t event_count, size_t window)
{
    unpacker->body = body;
    unpacker->event_count = event_count;
    unpacker->window = MIN(window, event_count);
    unpacker->coding = body[1];
    int result = event_count > MAX_CHUNK_EVENTS ? -EBADMSG
                 : body[1] == CODING_HEAP       ? heap_unpack_open(unpacker, size)
                 : body[1] == CODING_STACKS     ? stacks_unpack_open(unpacker, size)
                                                : -EBADMSG;
    unpacker->left = result ? 0 : event_count;
    return result;
}

int unpack_open(struct unpacker *unpacker, const uint8_t *body, size_t size, size_t event_count,
                size_t window)
{
    struct parser parser = {.body = body, .size = size};
    size_t unclaimed = event_count, widest = 0;
    uint64_t shape_count;

    unpacker->left = unpacker->present_count = 0;
    unpacker->recalls = unpacker->has_repeats = false;
    unpacker->shapes.count = unpacker->columns.count = 0;
    if (event_count && size >= CODING_HEAD_SIZE && body[0] == CODING_MARK)
        return open_coded(unpacker, body, size, event_count, window);
    if (unpacker->coding) /* a stream that turns to excerpts is short of memory */
        heap_unpack_free(unpacker);
    unpacker->coding = CODING_COLUMNS;
    if (event_count > MAX_CHUNK_EVENTS || !take_number(&parser, event_count, &shape_count) ||
        !take_column(&parser, &unpacker->time_column, event_count) ||
        (shape_count > 1 && !take_tags(&parser, unpacker, event_count, (size_t)shape_count)))
        return -EBADMSG;
    for (size_t i = 0; i < shape_count; i++) {
        int result = take_shape(&parser, unpacker, unclaimed);

        if (result)
            return result;
        unclaimed -= unpacker->shapes.items[i].left;
        widest = MAX(widest, unpacker->shapes.items[i].stride);
    }
    if (unclaimed || parser.offset != size)
        return -EBADMSG;

    if (unpacker->recalls && !unpacker->recall &&
        !(unpacker->recall = malloc(sizeof *unpacker->recall)))
        return -ENOMEM;
    if (unpacker->recalls)
        memset(unpacker->recall, 0, sizeof *unpacker->recall);

    if (unpacker->has_repeats && !unpacker->repeats.history &&
        !(unpacker->repeats.history = malloc(REPEATS_DEPTH * sizeof(uint16_t))))
        return -ENOMEM;

    window = MIN(window, event_count);
    size_t present = MIN(window, (size_t)shape_count);
    if (!vec_reserve(&unpacker->memory, LINE_WORDS + window * (2 + widest) + present))
        return -ENOMEM;
    unpacker->times = (uint64_t *)round_up((uintptr_t)unpacker->memory.items, 8 * LINE_WORDS);
    unpacker->tags = unpacker->times + window;
    unpacker->present = unpacker->tags + window * (1 + widest);
    memset(unpacker->tags, 0, window * sizeof *unpacker->tags);
    unpacker->body = body;
    unpacker->window = window;
    unpacker->left = event_count;
    return 0;
}

/* Continues `count` tags that repeat every `distance`, of which the first period is in place. Only
 * the last period tells where each shape was last. */
static void repeat_period(struct unpacker *unpacker, uint64_t *tags, size_t count, size_t distance,
                          size_t first_number)
{
    for (size_t done = distance; done < count; done *= 2)
        memcpy(tags + done, tags, MIN(done, count - done) * sizeof *tags);
    for (size_t i = distance, size; i < count; i += size) {
        size_t at = (first_number + i) % REPEATS_DEPTH;
        uint16_t *history = unpacker->repeats.history + at;

        size = MIN(count - i, REPEATS_DEPTH - at);
        for (size_t j = 0; j < size; j++)
            history[j] = (uint16_t)tags[i + j];
    }
    for (size_t i = count - distance; i < count; i++)
        unpacker->shapes.items[tags[i]].last = (uint32_t)(first_number + i);
}

static bool read_repeats(struct unpacker *unpacker, size_t count)
{
    struct repeats *repeats = &unpacker->repeats;
    struct shape *shapes = unpacker->shapes.items;
    size_t number = repeats->number, distance = repeats->distance;
    uint64_t run = repeats->run, *tags = unpacker->tags;
    uint16_t *history = repeats->history;

    for (size_t i = 0; i < count;) {
        size_t repeated = (size_t)MIN(run, count - i);
        size_t one_by_one = repeated >= 2 * distance + 16 ? distance : repeated;
        uint64_t length;

        for (size_t j = i; j < i + one_by_one; j++) {
            size_t own = number + j + 1;

            tags[j] = history[own % REPEATS_DEPTH] = history[(own - distance) % REPEATS_DEPTH];
            shapes[tags[j]].last = (uint32_t)own;
        }
        if (one_by_one < repeated)
            repeat_period(unpacker, tags + i, repeated, distance, number + i + 1);
        run -= repeated;
        if ((i += repeated) == count)
            break;
        if (!repeats->breaks-- ||
            !column_read(&unpacker->tag_column, unpacker->body, &tags[i], 1, 1) ||
            !column_read(&repeats->runs, unpacker->body, &length, 1, 1) ||
            tags[i] >= unpacker->shapes.count)
            return false;
        distance = repeats_distance(distance, number + i + 1, shapes[tags[i]].last);
        if ((run = length) > (distance ? MAX_CHUNK_EVENTS : 0))
            return false;
        shapes[tags[i]].last = (uint32_t)(number + i + 1);
        history[(number + i + 1) % REPEATS_DEPTH] = (uint16_t)tags[i];
        i++;
    }
    repeats->number = number + count;
    repeats->distance = distance;
    repeats->run = (size_t)run;
    return true;
}

/* With few shapes, each has a byte of one word to be counted in, so no sum waits for memory. */
#define FEW_SHAPES 8

ALWAYS_INLINE bool count_few_body(const uint64_t *tags, size_t count, uint32_t *counts)
{
    const size_t block = 128;
    uint64_t bits = 0;

    for (size_t at = 0; at < count; at += block) {
        uint64_t sums = 0;

#pragma GCC unroll 4
        for (size_t i = at; i < MIN(at + block, count); i++) {
            bits |= tags[i];
            sums += (uint64_t)1 << (8 * tags[i] & 63);
        }
        for (size_t i = 0; i < FEW_SHAPES; i++)
            counts[i] += sums >> 8 * i & 0xff;
    }
    return bits < FEW_SHAPES;
}

CPU_DISPATCH(bool, count_few, (const uint64_t *tags, size_t count, uint32_t *counts),
             (tags, count, counts))

static bool count_few_shapes(struct unpacker *unpacker, size_t count)
{
    uint32_t counts[FEW_SHAPES] = {0};

    unpacker->present_count = 0;
    if (!count_few(unpacker->tags, count, counts))
        return false;
    for (size_t tag = 0; tag < FEW_SHAPES; tag++) {
        if (!counts[tag])
            continue;
        if (tag >= unpacker->shapes.count)
            return false;
        unpacker->shapes.items[tag].row_count = counts[tag];
        unpacker->present[unpacker->present_count++] = tag;
    }
    return true;
}

ALWAYS_INLINE bool read_tags(struct unpacker *unpacker, size_t count)
{
    return unpacker->has_repeats
               ? read_repeats(unpacker, count)
               : column_read(&unpacker->tag_column, unpacker->body, unpacker->tags, 1, count);
}

static bool count_rows(struct unpacker *unpacker, size_t count)
{
    struct shape *shapes = unpacker->shapes.items;
    size_t shape_count = unpacker->shapes.count, present_count = 0;

    if (shape_count == 1) {
        shapes->row_count = (uint32_t)count;
        unpacker->present[0] = 0;
        unpacker->present_count = 1;
        return true;
    }
    for (size_t i = 0; i < unpacker->present_count; i++)
        shapes[unpacker->present[i]].row_count = 0;
    if (!read_tags(unpacker, count))
        return false;
    if (shape_count <= FEW_SHAPES)
        return count_few_shapes(unpacker, count);
    /* Repeats have been checked, and going through few shapes costs less than a test per event. */
    if (unpacker->has_repeats && shape_count <= count / 4) {
        const uint64_t *tags = unpacker->tags;

#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            shapes[tags[i]].row_count++;
        for (size_t tag = 0; tag < shape_count; tag++)
            if (shapes[tag].row_count)
                unpacker->present[present_count++] = tag;
        unpacker->present_count = present_count;
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t tag = unpacker->tags[i];

        if (tag >= shape_count)
            return false;
        if (!shapes[tag].row_count++)
            unpacker->present[present_count++] = tag;
    }
    unpacker->present_count = present_count;
    return true;
}

static bool read_rows(struct unpacker *unpacker, struct shape *shape, uint64_t *rows)
{
    if (shape->row_count > shape->left)
        return false;
    shape->left -= shape->row_count;
    shape->rows = rows;
    shape->tails = unpacker->body + shape->tail;
    for (size_t i = 0, stride = shape->stride, count = shape->row_count; i < stride; i++) {
        struct column *column = &unpacker->columns.items[shape->first_column + i];
        uint64_t value = column->last;

        if (column_is_constant(column))
#pragma GCC unroll 4
            for (size_t row = 0; row < count; row++)
                rows[row * stride + i] = value;
        else if (!column_read(column, unpacker->body, rows + i, stride, count))
            return false;
    }
    for (size_t row = 1; shape->has_tail && row <= shape->row_count; row++) {
        uint64_t length = rows[row * shape->stride - 1];

        if (length > shape->tail_end - shape->tail)
            return false;
        shape->tail += (uint32_t)length;
    }
    return true;
}

/* Goes through the rows in the order of their events, and leaves each shape at its first again. */
static void recall_addresses(struct unpacker *unpacker, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct shape *shape = &unpacker->shapes.items[unpacker->tags[i]];

        if (shape->is_recalled)
            shape->rows[0] =
                recall_decode(unpacker->recall, shape->type == RECORD_FREE, shape->rows[0]);
        shape->rows += shape->stride;
    }
    for (size_t i = 0; i < unpacker->present_count; i++) {
        struct shape *shape = &unpacker->shapes.items[unpacker->present[i]];

        shape->rows -= (size_t)shape->row_count * shape->stride;
    }
}

int unpack_up_to(struct unpacker *unpacker, size_t limit)
{
    size_t count = MIN(MIN(unpacker->window, limit), unpacker->left);

    if (!count)
        return 0;
    if (unlikely(unpacker->coding)) {
        if (!(unpacker->coding == CODING_HEAP ? heap_unpack_window(unpacker, count)
                                              : stacks_unpack_window(unpacker, count)))
            return -EBADMSG;
        unpacker->left -= count;
        return (int)count;
    }
    uint64_t *rows = unpacker->tags + unpacker->window;
    if (!column_read(&unpacker->time_column, unpacker->body, unpacker->times, 1, count) ||
        !count_rows(unpacker, count))
        return -EBADMSG;
    for (size_t i = 0; i < unpacker->present_count; i++) {
        struct shape *shape = &unpacker->shapes.items[unpacker->present[i]];

        if (!read_rows(unpacker, shape, rows))
            return -EBADMSG;
        rows += (size_t)shape->row_count * shape->stride;
    }
    if (unpacker->recalls)
        recall_addresses(unpacker, count);
    unpacker->left -= count;
    return (int)count;
}

int unpack_tags(struct unpacker *unpacker)
{
    size_t count = MIN(unpacker->window, unpacker->left);

    if (unpacker->coding || !count)
        return unpack_window(unpacker);
    if (unpacker->shapes.count > 1 && !read_tags(unpacker, count))
        return -EBADMSG;
    unpacker->left -= count;
    return (int)count;
}

size_t unpack_size(const struct unpacker *unpacker)
{
    return unpacker->shapes.capacity * sizeof(struct shape) +
           unpacker->columns.capacity * sizeof(struct column) + heap_unpack_size(unpacker) +
           (unpacker->recall ? sizeof(struct recall) : 0) +
           (unpacker->repeats.history ? REPEATS_DEPTH * sizeof(uint16_t) : 0);
}

void unpack_free(struct unpacker *unpacker)
{
    free(unpacker->shapes.items);
    free(unpacker->columns.items);
    free(unpacker->memory.items);
    free(unpacker->recall);
    heap_unpack_free(unpacker);
    free(unpacker->repeats.history);
    memset(unpacker, 0, sizeof *unpacker);
}
