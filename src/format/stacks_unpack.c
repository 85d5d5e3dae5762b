/* Decodes a whole chunk of sites and frames, and then hands it out in windows. It trusts no byte.
 */
#include <errno.h>

#include "format/codings.h"
#include "format/frame_model.h"
#include "format/unpack.h"

#define SHAPES 2

/* The unpacker's memory has the shapes that are present, and then arrays of these sizes, in words
 * for each record. The rows of the frames come first, and those of the sites after them. */
enum {
    AT_IDS = 0,
    AT_TAGS = 1,
    AT_ROWS = 2,
    AT_LISTS = 2 + STACK_WORDS,
    WORDS_EACH = AT_LISTS + 3
};

static uint64_t *array_at(const struct unpacker *unpacker, size_t place)
{
    return unpacker->memory.items + SHAPES + place * unpacker->event_count;
}

/* The heads lie where the tags go. */
static void make_rows(struct unpacker *unpacker, size_t frame_count, const uint64_t *misses,
                      const uint64_t *others)
{
    uint64_t *ids = array_at(unpacker, AT_IDS), *tags = array_at(unpacker, AT_TAGS);
    uint64_t *frames = array_at(unpacker, AT_ROWS), *sites = frames + STACK_WORDS * frame_count;
    uint64_t last_site = 0, last_frame = 0;
    uint32_t successors[FRAME_SUCCESSORS] = {0};

    for (size_t i = 0, done = 0; i < unpacker->event_count; i++) {
        uint64_t head = tags[i] - 1, distance = head >> FRAME_FLAG_BITS;

        if (unlikely(!tags[i])) {
            tags[i] = frame_count > 0;
            ids[i] = last_site += unzigzag(*others++);
            *sites++ = *others++;
            *sites++ = *others++;
            continue;
        }
        uint32_t before = caller_site(frames + 1, STACK_WORDS, done, distance);
        uint32_t *successor = &successors[before % FRAME_SUCCESSORS];

        tags[i] = 0;
        ids[i] = last_frame += unlikely(head & FRAME_LEAPS) ? unzigzag(*others++) : 1;
        *successor =
            (uint32_t)select_bits(head & FRAME_PREDICTED, *successor, before + unzigzag(*misses));
        misses += !(head & FRAME_PREDICTED);
        frames[STACK_WORDS * done] = distance;
        frames[STACK_WORDS * done++ + 1] = *successor;
    }
}

static bool add_shape(struct unpacker *unpacker, enum record_type type, size_t first, size_t count)
{
    return !count || vec_push(&unpacker->shapes, (struct shape){.type = type,
                                                                .bytes = 8 * STACK_WORDS,
                                                                .stride = STACK_WORDS,
                                                                .first_column = (uint32_t)first,
                                                                .left = (uint32_t)count});
}

int stacks_unpack_open(struct unpacker *unpacker, size_t size)
{
    struct body_cursor cursor = {unpacker->body, size, CODING_HEAD_SIZE};
    size_t event_count = unpacker->event_count, frames = 0, misses = 0, others = 0;

    if (!vec_reserve(&unpacker->memory, SHAPES + WORDS_EACH * event_count + 1))
        return -ENOMEM;
    uint64_t *heads = array_at(unpacker, AT_TAGS), *lists = array_at(unpacker, AT_LISTS);
    if (!huffman_get_list(&cursor, heads, event_count))
        return -EBADMSG;
    for (size_t i = 0; i < event_count; i++) {
        frames += heads[i] > 0;
        misses += !((heads[i] - 1) & FRAME_PREDICTED);
        others += heads[i] ? (heads[i] - 1) / FRAME_LEAPS % 2 : 1 + STACK_WORDS;
    }
    lists[misses] = 0; /* it is read, and not used */
    if (!huffman_get_list(&cursor, lists, misses) ||
        !huffman_get_list(&cursor, lists + misses, others) || cursor.offset != size)
        return -EBADMSG;
    make_rows(unpacker, frames, lists, lists + misses);
    unpacker->present = unpacker->memory.items;
    return add_shape(unpacker, RECORD_FRAME, 0, frames) &&
                   add_shape(unpacker, RECORD_SITE, frames, event_count - frames)
               ? 0
               : -ENOMEM;
}

/* A shape's `first_column` is the number of its next row. */
bool stacks_unpack_window(struct unpacker *unpacker, size_t count)
{
    size_t done = unpacker->event_count - unpacker->left, second = 0;

    unpacker->times = array_at(unpacker, AT_IDS) + done;
    unpacker->tags = array_at(unpacker, AT_TAGS) + done;
    unpacker->present_count = 0;
    for (size_t i = 0; i < count; i++)
        second += (size_t)unpacker->tags[i];
    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        struct shape *shape = &unpacker->shapes.items[i];

        shape->rows = array_at(unpacker, AT_ROWS) + (size_t)STACK_WORDS * shape->first_column;
        shape->tails = unpacker->body;
        shape->row_count = (uint32_t)(i ? second : count - second);
        shape->first_column += shape->row_count;
        shape->left -= shape->row_count;
        if (shape->row_count)
            unpacker->present[unpacker->present_count++] = i;
    }
    return true;
}
