/* Checks and reads the codes, shapes and patterns of a chunk of heap events. It trusts no byte. */
#include <errno.h>

#include "format/heap_decoder.h"

static bool take_part(struct body_cursor *cursor, struct body_cursor *part)
{
    size_t size = load32(cursor->body + cursor->offset), start = cursor->offset + HEAP_PART_HEAD;

    if (start > cursor->size || size > cursor->size - start)
        return false;
    *part = (struct body_cursor){cursor->body, cursor->offset = start + size, start};
    return true;
}

static bool take_times(struct body_cursor *part, struct heap_decoder *decoder)
{
    const struct huffman_alphabet alphabet = heap_time_alphabet();
    uint64_t start = 0;

    if (!body_get_varint(part, UINT64_MAX, &decoder->clock.rate) ||
        (decoder->clock.rate && !body_get_varint(part, UINT64_MAX, &start)) ||
        !body_get_varint(part, UINT64_MAX, &decoder->time) ||
        !body_get_varint(part, UINT64_MAX, &decoder->step))
        return false;
    for (size_t is_free = 0; is_free < 2; is_free++)
        if (!huffman_get_table(part, decoder->times[is_free], &alphabet))
            return false;
    decoder->clock.time = (int64_t)start;
    decoder->times_at = 8 * part->offset;
    decoder->times_end = 8 * part->size;
    return true;
}

static int take_shapes(struct body_cursor *cursor, struct unpacker *unpacker, size_t unclaimed)
{
    struct heap_decoder *decoder = unpacker->heap;
    uint64_t count, code, type, words, events;

    decoder->free_shape = NO_SHAPE;
    decoder->alloc_shape = NO_ALLOC_SHAPE;
    if (!body_get_varint(cursor, HEAP_MAX_SHAPES, &count))
        return -EBADMSG;
    for (size_t i = 0; i < count; i++, unclaimed -= (size_t)events) {
        if (!body_get_varint(cursor, UINT32_MAX, &code) ||
            !body_get_varint(cursor, RECORD_FREE_ALL, &type) ||
            (type < RECORD_ALLOC && type != RECORD_NAMED) ||
            !body_get_varint(cursor, RECORD_MAX_WORDS, &words) ||
            !body_get_varint(cursor, unclaimed, &events) || !events)
            return -EBADMSG;
        if (!vec_push(&unpacker->shapes, (struct shape){.code = (uint32_t)code,
                                                        .type = (uint8_t)type,
                                                        .bytes = (uint8_t)(8 * words),
                                                        .stride = (uint8_t)words,
                                                        .left = (uint32_t)events}))
            return -ENOMEM;
        decoder->roles[i] = heap_role_of((unsigned)type, (size_t)words);
        if (type == RECORD_FREE && words == 1 && decoder->free_shape == NO_SHAPE)
            decoder->free_shape = i;
        if (type == RECORD_ALLOC && words == ALLOC_WORDS &&
            (decoder->alloc_shape == NO_ALLOC_SHAPE ||
             events > unpacker->shapes.items[decoder->alloc_shape].left))
            decoder->alloc_shape = i;
    }
    return unclaimed ? -EBADMSG : 0;
}

static size_t value_count(const struct unpacker *unpacker, size_t shape)
{
    struct heap_role role = unpacker->heap->roles[shape];

    return (size_t)unpacker->shapes.items[shape].stride - role.releases - role.takes;
}

static int take_patterns(struct body_cursor *cursor, struct unpacker *unpacker, size_t count)
{
    struct heap_decoder *decoder = unpacker->heap;
    size_t other_count = 0;
    uint64_t stack = 0;

    if (!vec_reserve(&decoder->patterns, count + 1) ||
        !vec_reserve(&decoder->values, 3 * count + 1))
        return -ENOMEM;
    struct pattern *patterns = decoder->patterns.items;
    uint64_t *values = decoder->values.items;
    for (size_t list = 0; list < 3; list++)
        if (!huffman_get_list(cursor, values + list * count, count))
            return -EBADMSG;
    patterns[0] = (struct pattern){.shape = NO_SHAPE, .next = patterns};
    decoder->pattern = patterns;
    for (size_t i = 0; i < count; i++) {
        uint64_t shape = values[i] / 8, size = values[count + i] * 8 + values[i] % 8;

        if (shape >= unpacker->shapes.count || shape == decoder->free_shape)
            return -EBADMSG;
        patterns[i + 1] =
            (struct pattern){.first = {size, stack += unzigzag(values[2 * count + i])},
                             .next = patterns,
                             .others = (uint32_t)other_count,
                             .shape = (uint8_t)shape,
                             .size_class = heap_size_class(size, 0)};
        patterns[i + 1].brief =
            (struct heap_brief){size < PLAIN_SIZE_LIMIT ? PLAIN_ALLOC : IN_GIVEN_ROW,
                                usual_slack(size), (uint16_t)size, (uint32_t)stack};
        other_count += MAX(value_count(unpacker, (size_t)shape), 2) - 2;
    }
    if (!vec_reserve(&decoder->values, other_count))
        return -ENOMEM;
    if (!huffman_get_list(cursor, values = decoder->values.items, other_count))
        return -EBADMSG;
    for (size_t i = 0; i < other_count; i++)
        values[i] = unzigzag(values[i]);
    for (struct pattern *pattern = patterns + 1; pattern <= patterns + count; pattern++)
        if (value_count(unpacker, pattern->shape) > 2)
            pattern->size_class =
                heap_size_class(pattern->first[0], values[pattern->others] += pattern->first[0]);
    decoder->patterns.count = count + 1;
    return cursor->offset == cursor->size ? 0 : -EBADMSG;
}

static bool lay_out_window(struct unpacker *unpacker)
{
    size_t size = columns_of(unpacker) * unpacker->window + unpacker->shapes.count;

    for (size_t i = 0; i < unpacker->shapes.count; i++)
        size += room_for(unpacker, i) * unpacker->shapes.items[i].stride + SPARE_WORDS;
    if (!vec_reserve(&unpacker->memory, size + 1))
        return false;
    unpacker->present = unpacker->memory.items;
    unpacker->times = unpacker->present + unpacker->shapes.count;
    unpacker->tags = unpacker->times + unpacker->window;
    unpacker->briefs = (struct heap_briefs){0};
    if (unpacker->wants_briefs)
        unpacker->briefs = (struct heap_briefs){
            unpacker->times + COLUMN_OF_ADDRESSES * unpacker->window,
            (struct heap_brief *)(unpacker->times + COLUMN_OF_BRIEFS * unpacker->window),
            unpacker->heap->alloc_shape, unpacker->heap->free_shape, unpacker->shapes.count};
    return true;
}

int heap_unpack_open(struct unpacker *unpacker, size_t size)
{
    size_t event_count = unpacker->event_count;
    struct body_cursor cursor = {unpacker->body, size, CODING_HEAD_SIZE}, codes, times;
    uint64_t side_count, pattern_count;
    int result;

    if (!unpacker->heap && !(unpacker->heap = calloc(1, sizeof *unpacker->heap)))
        return -ENOMEM;
    struct heap_decoder *decoder = unpacker->heap;
    decoder->last_released = decoder->fresh = 0;
    decoder->taken = decoder->patterns_seen = decoder->sides_taken = 0;
    decoder->has_failed = false;
    memset(&decoder->history, 0, sizeof decoder->history);
    if (!take_part(&cursor, &codes) || !take_part(&cursor, &times) || !take_times(&times, decoder))
        return -EBADMSG;
    if ((result = take_shapes(&cursor, unpacker, event_count)))
        return result;
    if (!body_get_varint(&cursor, 3 * event_count, &side_count))
        return -EBADMSG;
    decoder->sides.count = (size_t)side_count;
    if (!vec_reserve(&decoder->sides, decoder->sides.count))
        return -ENOMEM;
    if (!huffman_get_list(&cursor, decoder->sides.items, decoder->sides.count) ||
        !body_get_varint(&cursor, MIN(event_count, HEAP_MAX_PATTERNS), &pattern_count))
        return -EBADMSG;
    const struct huffman_alphabet alphabet = heap_code_alphabet((size_t)pattern_count);
    if (!huffman_get_table(&codes, decoder->codes, &alphabet))
        return -EBADMSG;
    decoder->codes_at = 8 * codes.offset;
    decoder->codes_end = 8 * codes.size;
    if ((result = take_patterns(&cursor, unpacker, (size_t)pattern_count)))
        return result;
    return lay_out_window(unpacker) ? 0 : -ENOMEM;
}

size_t heap_unpack_size(const struct unpacker *unpacker)
{
    const struct heap_decoder *decoder = unpacker->heap;

    return decoder ? sizeof *decoder + decoder->patterns.capacity * sizeof(struct pattern) +
                         (decoder->values.capacity + decoder->sides.capacity) * sizeof(uint64_t)
                   : 0;
}

void heap_unpack_free(struct unpacker *unpacker)
{
    if (!unpacker->heap)
        return;
    free(unpacker->heap->patterns.items);
    free(unpacker->heap->values.items);
    free(unpacker->heap->sides.items);
    free(unpacker->heap);
    unpacker->heap = NULL;
}
