/* Decodes heap events into an unpacker's windows. It trusts no byte. */
#include <errno.h>

#include "base/cpu.h"
#include "format/codings.h"
#include "format/heap_model.h"
#include "format/unpack.h"

#define NO_SHAPE HEAP_MAX_SHAPES
#define NO_ALLOC_SHAPE (NO_SHAPE + 1) /* which no pattern has */
#define SPARE_WORDS 2 /* after a shape's rows, since a pattern's first values are copied whole */
#define ALLOC_WORDS (HEAP_STACK + 1)

struct pattern {
    uint64_t first[2]; /* of its values */
    struct pattern *next;
    uint32_t others; /* where the rest of its values are in `values` */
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

/* How many rows of a shape a window has room for. The two quick paths count only afterwards. */
static size_t room_for(const struct unpacker *unpacker, size_t shape)
{
    return shape == unpacker->heap->free_shape || shape == unpacker->heap->alloc_shape
               ? unpacker->window
               : MIN(unpacker->window, unpacker->shapes.items[shape].left);
}

static bool lay_out_window(struct unpacker *unpacker)
{
    size_t size = 2 * unpacker->window + unpacker->shapes.count;

    for (size_t i = 0; i < unpacker->shapes.count; i++)
        size += room_for(unpacker, i) * unpacker->shapes.items[i].stride + SPARE_WORDS;
    if (!vec_reserve(&unpacker->memory, size + 1))
        return false;
    unpacker->present = unpacker->memory.items;
    unpacker->times = unpacker->present + unpacker->shapes.count;
    unpacker->tags = unpacker->times + unpacker->window;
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

static __attribute__((noinline)) uint64_t get_side(struct heap_decoder *decoder)
{
    if (decoder->sides_taken < decoder->sides.count)
        return decoder->sides.items[decoder->sides_taken++];
    decoder->has_failed = true;
    return 0;
}

ALWAYS_INLINE uint64_t get_distance(struct heap_decoder *decoder, size_t symbol, uint64_t number)
{
    if (unlikely((symbol & ADDRESS_BITS_MASK) == ADDRESS_ESCAPE))
        return unzigzag(get_side(decoder));
    return unzigzag(number - 1) << HEAP_UNIT_BITS;
}

ALWAYS_INLINE uint64_t release_recent(struct heap_history *history, size_t taken, uint64_t age)
{
    size_t block = (size_t)(taken - age) % HEAP_HISTORY;

    history_release(history, block);
    return history->addresses[block];
}

ALWAYS_INLINE uint64_t get_release(struct heap_decoder *decoder, size_t taken, size_t symbol,
                                   uint64_t number)
{
    if (symbol & ADDRESS_RECENT)
        return release_recent(&decoder->history, taken, number);
    return decoder->last_released += get_distance(decoder, symbol, number);
}

ALWAYS_INLINE uint64_t get_take(struct heap_decoder *decoder, size_t taken, size_t symbol,
                                uint64_t number, size_t size_class)
{
    struct heap_history *history = &decoder->history;
    uint64_t address;

    if (symbol & ADDRESS_RECENT) {
        size_t top = history->last_freed[size_class], below = history->below[top];
        size_t other = 0 - (size_t)(number != 1); /* no branch could predict it */
        size_t block = (size_t)(taken + 1 - number) % HEAP_HISTORY;

        history->last_freed[size_class] = (uint16_t)(below ^ ((below ^ top) & other));
        address = history->addresses[top ^ ((top ^ block) & other)];
    } else {
        address = decoder->fresh + get_distance(decoder, symbol, number);
        decoder->fresh = address + heap_block_span(size_class);
    }
    history_take(history, taken % HEAP_HISTORY, address, size_class);
    return address;
}

/* Decodes an event of a shape that has no quick path, and gives the new count of blocks taken. */
ALWAYS_INLINE size_t get_other_body(struct unpacker *unpacker, const struct pattern *pattern,
                                    size_t taken, size_t symbol, uint64_t number)
{
    struct heap_decoder *decoder = unpacker->heap;
    struct shape *shape =
        pattern->shape == NO_SHAPE ? NULL : &unpacker->shapes.items[pattern->shape];

    if (!shape || shape->row_count >= shape->left) {
        decoder->has_failed = true;
        return taken;
    }
    struct heap_role role = decoder->roles[pattern->shape];
    uint64_t *row = shape->rows + (size_t)shape->row_count++ * shape->stride;
    uint64_t *end = row + shape->stride;
    if (role.releases && role.takes) {
        uint64_t age = get_side(decoder);

        *row++ = age ? release_recent(&decoder->history, taken, age)
                     : (decoder->last_released += unzigzag(get_side(decoder)));
    } else if (role.releases) {
        *row++ = get_release(decoder, taken, symbol, number);
    }
    if (role.takes)
        *row++ = get_take(decoder, taken++, symbol, number, pattern->size_class);
    memcpy(row, pattern->first, sizeof pattern->first);
    row += COUNT_OF(pattern->first);
    for (size_t i = pattern->others; row < end; i++)
        *row++ = decoder->values.items[i];
    return taken;
}

CPU_DISPATCH(size_t, get_other,
             (struct unpacker * unpacker, const struct pattern *pattern, size_t taken,
              size_t symbol, uint64_t number),
             (unpacker, pattern, taken, symbol, number))

/* `rest` loses any pattern's number. */
ALWAYS_INLINE struct pattern *get_pattern(struct heap_decoder *decoder, struct pattern *previous,
                                          const struct huffman_entry *entry, uint64_t *rest)
{
    if (entry->symbol < PATTERN_NEW)
        return previous->next;
    bool is_new = entry->symbol < PATTERN_NUMBERED;
    uint64_t number =
        *rest >> entry->base_bit | ((decoder->patterns_seen += is_new) & (0 - (size_t)is_new));

    *rest = low_bits(*rest, entry->base_bit);
    if (unlikely(number >= decoder->patterns.count))
        return decoder->patterns.items;
    return previous->next = &decoder->patterns.items[number];
}

/* No word with its number is so long that one peek would not also hold the next word. So the next
 * entry is found without waiting for the next load. */
struct bit_reader {
    size_t at;
    uint64_t ahead;
};

ALWAYS_INLINE uint64_t take_rest(struct bit_reader *reader, const uint8_t *body,
                                 const struct huffman_entry *entry)
{
    uint64_t bits = bits_peek(body, reader->at);

    reader->at += entry->total;
    reader->ahead = bits >> entry->total;
    return huffman_rest(entry, bits);
}

/* Gives one more than the steps. */
ALWAYS_INLINE uint64_t get_time(const struct huffman_entry *table, const uint8_t *body,
                                struct bit_reader *reader)
{
    const struct huffman_entry *entry = &table[low_bits(reader->ahead, TIME_CODE_BITS)];

    return take_rest(reader, body, entry) | (uint64_t)1 << entry->base_bit;
}

ALWAYS_INLINE bool get_events_body(struct unpacker *unpacker, size_t count)
{
    struct heap_decoder *decoder = unpacker->heap;
    struct shape *shapes = unpacker->shapes.items;
    const uint8_t *body = unpacker->body;
    uint64_t *time = unpacker->times, *end = time + count;
    const size_t window = unpacker->window; /* from a time to its tag */
    /* Plain frees that have no shape spoil the times, and fail the window. */
    uint64_t *frees = decoder->free_shape == NO_SHAPE ? time : shapes[decoder->free_shape].rows;
    uint64_t *allocs =
        decoder->alloc_shape == NO_ALLOC_SHAPE ? NULL : shapes[decoder->alloc_shape].rows;
    struct bit_reader codes = {decoder->codes_at, bits_peek(body, decoder->codes_at)};
    struct bit_reader times = {decoder->times_at, bits_peek(body, decoder->times_at)};
    size_t taken = decoder->taken;
    struct pattern *pattern = decoder->pattern;

    for (; time < end; time++) {
        const struct huffman_entry *entry =
            &decoder->codes[low_bits(codes.ahead, HUFFMAN_MAX_BITS)];
        uint64_t rest = take_rest(&codes, body, entry);
        size_t symbol = entry->symbol;

        if (symbol < PATTERN_PREDICTED) {
            *frees++ = get_release(decoder, taken, symbol, rest | (uint64_t)1 << entry->base_bit);
            *time = get_time(decoder->times[1], body, &times);
            time[window] = decoder->free_shape;
        } else {
            pattern = get_pattern(decoder, pattern, entry, &rest);
            rest |= (uint64_t)1 << entry->base_bit;
            time[window] = pattern->shape;
            if (likely(pattern->shape == decoder->alloc_shape)) {
                memcpy(allocs + HEAP_SIZE, pattern->first, sizeof pattern->first);
                allocs[HEAP_ADDRESS] =
                    get_take(decoder, taken++, symbol, rest, pattern->size_class);
                allocs += ALLOC_WORDS;
            } else {
                taken = get_other(unpacker, pattern, taken, symbol, rest);
            }
            *time = get_time(decoder->times[0], body, &times);
        }
        if (unlikely(codes.at > decoder->codes_end || times.at > decoder->times_end))
            return false;
    }
    decoder->codes_at = codes.at;
    decoder->times_at = times.at;
    decoder->taken = taken;
    decoder->pattern = pattern;
    if (decoder->free_shape != NO_SHAPE)
        shapes[decoder->free_shape].row_count =
            (uint32_t)(frees - shapes[decoder->free_shape].rows);
    else if (frees != unpacker->times)
        return false;
    if (allocs)
        shapes[decoder->alloc_shape].row_count =
            (uint32_t)(allocs - shapes[decoder->alloc_shape].rows) / ALLOC_WORDS;
    uint64_t sum = decoder->time, step = decoder->step;
#pragma GCC unroll 4
    for (time = unpacker->times; time < end; time++)
        *time = sum += (*time - 1) * step;
    decoder->time = sum;
    return !decoder->has_failed;
}

CPU_DISPATCH(bool, get_events, (struct unpacker * unpacker, size_t count), (unpacker, count))

bool heap_unpack_window(struct unpacker *unpacker, size_t count)
{
    struct shape *shapes = unpacker->shapes.items;
    uint64_t *rows = unpacker->tags + unpacker->window;

    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        shapes[i].rows = rows;
        shapes[i].row_count = 0;
        shapes[i].tails = unpacker->body;
        rows += room_for(unpacker, i) * shapes[i].stride + SPARE_WORDS;
    }
    unpacker->present_count = 0;
    if (!get_events(unpacker, count))
        return false;
    for (size_t i = 0; i < unpacker->shapes.count; i++) {
        if (shapes[i].row_count > shapes[i].left)
            return false;
        shapes[i].left -= shapes[i].row_count;
        if (shapes[i].row_count)
            unpacker->present[unpacker->present_count++] = i;
    }
    if (unpacker->heap->clock.rate) {
        struct scale scale;

        scale.count = 1;
        scale.pieces[0] = unpacker->heap->clock;
        scale_convert(&scale, unpacker->times, count);
    }
    return true;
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
