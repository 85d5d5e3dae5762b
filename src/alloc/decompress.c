/* Inflates by RFC 1950 and 1951, and calls libzstd.
 *
 * zlib itself is not linked: every traced process would load it, and one that brings its own
 * release would get ours. Nor can a hook call dlopen. */
#include "config.h"

#include "alloc/decompress.h"

#include "preload/state.h"

#ifdef HAVE_ZSTD
#define ZSTD_STATIC_LINKING_ONLY /* for two calls that pass no structs */
#include <zstd.h>
#endif

enum { LONGEST_CODE = 15, END_OF_BLOCK = 256, LITERAL_CODES = 288, DISTANCE_CODES = 32 };

/* A canonical Huffman code: how many codes have each length, and the symbols in their order. */
struct code {
    uint16_t counts[LONGEST_CODE + 1], symbols[LITERAL_CODES];
};

struct inflater {
    const uint8_t *from;
    uint8_t *to;
    uint64_t bit, bit_count;
    size_t done, size;
    bool has_failed;
    struct code literals, distances;
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES];
};

static unsigned take_bits(struct inflater *state, unsigned count)
{
    unsigned value = 0;

    state->has_failed |= count > state->bit_count - state->bit;
    for (unsigned i = 0; i < count && !state->has_failed; i++, state->bit++)
        value |= (state->from[state->bit / 8] >> state->bit % 8 & 1u) << i;
    return value;
}

static void make_code(struct code *code, const uint8_t *lengths, unsigned count)
{
    uint16_t *next = code->symbols;

    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        const uint16_t *first = next;

        for (unsigned symbol = 0; symbol < count; symbol++)
            if (lengths[symbol] == length)
                *next++ = (uint16_t)symbol;
        code->counts[length] = (uint16_t)(next - first);
    }
}

static unsigned take_symbol(struct inflater *state, const struct code *code)
{
    /* `rank` is the place of the bits so far among the codes of their length. */
    for (unsigned length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + take_bits(state, 1);
        if (rank < code->counts[length])
            return code->symbols[shorter + rank];
        rank -= code->counts[length];
        shorter += code->counts[length];
    }
    state->has_failed = true;
    return 0;
}

static void use_fixed_codes(struct inflater *state)
{
    for (unsigned i = 0; i < LITERAL_CODES + DISTANCE_CODES; i++)
        state->lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERAL_CODES ? 8 : 5;
    make_code(&state->literals, state->lengths, LITERAL_CODES);
    make_code(&state->distances, state->lengths + LITERAL_CODES, DISTANCE_CODES);
}

static void take_codes(struct inflater *state)
{
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned literals = 257 + take_bits(state, 5), total = literals + 1 + take_bits(state, 5);
    unsigned given = 4 + take_bits(state, 4);
    uint8_t *lengths = state->lengths;

    for (unsigned i = 0; i < COUNT_OF(order); i++)
        lengths[order[i]] = (uint8_t)take_bits(state, i < given ? 3 : 0);
    make_code(&state->literals, lengths, COUNT_OF(order));
    for (unsigned at = 0, count; at < total && !state->has_failed; at += count) {
        unsigned symbol = take_symbol(state, &state->literals);

        count = symbol < 16    ? 1
                : symbol == 18 ? 11 + take_bits(state, 7)
                               : 3 + take_bits(state, symbol - 14);
        if (!(state->has_failed |= count > total - at || (symbol == 16 && !at)))
            memset(lengths + at,
                   symbol < 16    ? (int)symbol
                   : symbol == 16 ? lengths[at - 1]
                                  : 0,
                   count);
    }
    make_code(&state->literals, lengths, literals);
    make_code(&state->distances, lengths + literals, total - literals);
}

static void put_byte(struct inflater *state, unsigned byte)
{
    if (!(state->has_failed |= state->done == state->size))
        state->to[state->done++] = (uint8_t)byte;
}

/* Lengths and distances come in groups of symbols, each group with one more extra bit. */
static size_t take_number(struct inflater *state, unsigned symbol, unsigned group)
{
    unsigned extra = symbol < group ? 0 : symbol / group - 1;

    return symbol < group ? symbol : ((group + symbol % group) << extra) + take_bits(state, extra);
}

static void inflate_coded(struct inflater *state)
{
    for (unsigned symbol;
         (symbol = take_symbol(state, &state->literals)) != END_OF_BLOCK && !state->has_failed;) {
        if (symbol < END_OF_BLOCK) {
            put_byte(state, symbol);
            continue;
        }
        size_t length = symbol == 285 ? 258 : 3 + take_number(state, symbol - 257, 4);
        size_t distance = 1 + take_number(state, take_symbol(state, &state->distances), 2);

        for (state->has_failed |= distance > state->done; length && !state->has_failed; length--)
            put_byte(state, state->to[state->done - distance]);
    }
}

static void inflate_stored(struct inflater *state)
{
    take_bits(state, -state->bit % 8);
    unsigned size = take_bits(state, 16);
    if ((size ^ take_bits(state, 16)) != UINT16_MAX)
        state->has_failed = true;
    while (size-- && !state->has_failed)
        put_byte(state, take_bits(state, 8));
}

static bool take_checksum(struct inflater *state)
{
    uint32_t low = 1, high = 0, stored = 0;

    take_bits(state, -state->bit % 8);
    for (int i = 0; i < 4; i++)
        stored = stored << 8 | take_bits(state, 8);
    for (size_t i = 0; i < state->done; i++) {
        low = (low + state->to[i]) % 65521;
        high = (high + low) % 65521;
    }
    return !state->has_failed && stored == (high << 16 | low);
}

bool decompress_zlib(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size)
{
    struct inflater *state = alloc_pages(sizeof *state);

    if (!state)
        return false;
    state->from = from;
    state->bit_count = 8 * (uint64_t)packed_size;
    state->to = to;
    state->size = size;
    if ((take_bits(state, 16) & 0x200f) != 8) /* deflate, with no dictionary */
        state->has_failed = true;
    for (bool is_last = false; !is_last && !state->has_failed;) {
        is_last = take_bits(state, 1);
        unsigned type = take_bits(state, 2);

        state->has_failed |= type == 3;
        if (type)
            (type == 1 ? use_fixed_codes : take_codes)(state);
        (type ? inflate_coded : inflate_stored)(state);
    }
    bool is_whole = state->done == size && take_checksum(state);
    alloc_free_pages(state, sizeof *state);
    return is_whole;
}

bool decompress_zstd(uint8_t *to, size_t size, const uint8_t *from, size_t packed_size)
{
#ifdef HAVE_ZSTD
    size_t room = ZSTD_estimateDCtxSize();
    void *workspace = alloc_pages(room);
    ZSTD_DCtx *context = workspace ? ZSTD_initStaticDCtx(workspace, room) : NULL;
    bool is_whole = context && ZSTD_decompressDCtx(context, to, size, from, packed_size) == size;

    alloc_free_pages(workspace, room);
    return is_whole;
#else
    (void)to, (void)size, (void)from, (void)packed_size;
    return false;
#endif
}

uint32_t crc32_of(const uint8_t *bytes, size_t size)
{
    uint32_t sum = UINT32_MAX;

    for (size_t i = 0; i < size; i++) {
        sum ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (-(sum & 1) & 0xedb88320);
    }
    return ~sum;
}
