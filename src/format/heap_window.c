/* Decodes heap events into an unpacker's windows. It trusts no byte. */
#include "base/cpu.h"
#include "format/heap_decoder.h"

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

ALWAYS_INLINE void put_brief(uint64_t *time, size_t window, const struct heap_brief *brief)
{
    memcpy(&time[COLUMN_OF_BRIEFS * window], brief, sizeof *brief);
}

/* For an event of one of the two quick paths. */
ALWAYS_INLINE void put_plain(const struct unpacker *unpacker, uint64_t *time, size_t window,
                             const uint64_t *row, const struct heap_brief *brief)
{
    uint64_t address = row[HEAP_ADDRESS];

    if (likely(is_plain_address(address) && brief->form != IN_GIVEN_ROW)) {
        time[COLUMN_OF_ADDRESSES * window] = address;
        put_brief(time, window, brief);
    } else {
        time[COLUMN_OF_ADDRESSES * window] = (uint64_t)(row - unpacker->times);
        put_brief(time, window, &(struct heap_brief){.form = IN_GIVEN_ROW});
    }
}

ALWAYS_INLINE bool get_window(struct unpacker *unpacker, size_t count, bool with_briefs)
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
            *frees = get_release(decoder, taken, symbol, rest | (uint64_t)1 << entry->base_bit);
            if (with_briefs)
                put_plain(unpacker, time, window, frees, &(struct heap_brief){.form = PLAIN_FREE});
            frees++;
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
                if (with_briefs)
                    put_plain(unpacker, time, window, allocs, &pattern->brief);
                allocs += ALLOC_WORDS;
            } else {
                taken = get_other(unpacker, pattern, taken, symbol, rest);
                if (with_briefs)
                    put_brief(time, window, &(struct heap_brief){.form = IN_NEXT_ROW});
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

ALWAYS_INLINE bool get_events_body(struct unpacker *unpacker, size_t count)
{
    return unpacker->wants_briefs ? get_window(unpacker, count, true)
                                  : get_window(unpacker, count, false);
}

CPU_DISPATCH(bool, get_events, (struct unpacker * unpacker, size_t count), (unpacker, count))

bool heap_unpack_window(struct unpacker *unpacker, size_t count)
{
    struct shape *shapes = unpacker->shapes.items;
    uint64_t *rows = unpacker->times + columns_of(unpacker) * unpacker->window;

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
