/* Makes Huffman codes, and writes lists of numbers in them. */
#include "base/cpu.h"
#include "format/huffman.h"

#define LANES HUFFMAN_SORT_LANES
#define MAX_PUT_BITS 56
#define SHORT_BITS 9 /* on average; four such numbers nearly always fit one store */

struct bit_writer {
    uint8_t *to;
    uint64_t bits;
    unsigned count;
};

ALWAYS_INLINE void bits_put(struct bit_writer *writer, uint64_t bits, unsigned count)
{
    writer->bits |= bits << writer->count;
    writer->count += count;
    store64(writer->to, writer->bits);
    writer->to += writer->count / 8;
    writer->bits >>= writer->count & 56;
    writer->count %= 8;
}

ALWAYS_INLINE uint8_t *bits_end(const struct bit_writer *writer)
{
    return writer->to + (writer->count > 0);
}

static struct huffman_range describe_listed(unsigned symbol, unsigned direct)
{
    unsigned bits = symbol - direct + HUFFMAN_DIRECT_BITS;

    return symbol < direct ? (struct huffman_range){symbol, 0}
                           : (struct huffman_range){(uint64_t)1 << bits, bits};
}

const struct huffman_alphabet huffman_list_alphabet = {HUFFMAN_NUMBER_SYMBOLS, HUFFMAN_MAX_BITS,
                                                       describe_listed, HUFFMAN_DIRECT};

static uint16_t reverse_word(unsigned word, unsigned length)
{
    word = (word & 0x5555) << 1 | (word >> 1 & 0x5555);
    word = (word & 0x3333) << 2 | (word >> 2 & 0x3333);
    word = (word & 0x0f0f) << 4 | (word >> 4 & 0x0f0f);
    return (uint16_t)(__builtin_bswap16((uint16_t)word) >> (16 - length));
}

bool huffman_assign(struct huffman_code *code)
{
    unsigned next[HUFFMAN_MAX_BITS + 1] = {0}, end = 0;

    for (size_t i = 0; i < code->count; i++)
        next[code->lengths[code->symbols[i]]]++;
    for (size_t length = 1; length <= HUFFMAN_MAX_BITS; length++) {
        unsigned first = 2 * end;

        end = first + next[length];
        next[length] = first;
    }
    for (size_t i = 0; i < code->count; i++) {
        unsigned length = code->lengths[code->symbols[i]];

        code->words[code->symbols[i]] = reverse_word(next[length]++, length);
    }
    return end == 1u << HUFFMAN_MAX_BITS;
}

/* Counting the smaller keys has no branch to mispredict, which for so few beats any real sort. The
 * keys differ, and have room for LANES more. */
ALWAYS_INLINE size_t sort_keys_body(int32_t *restrict sorted, int32_t *restrict keys, size_t count)
{
    for (size_t i = 0; i < LANES; i++)
        keys[count + i] = INT32_MAX;
    for (size_t first = 0; first < count; first += LANES) {
        int32_t ranks[LANES] = {0};

        for (size_t other = 0; other < count; other++)
#pragma GCC unroll 1
            for (size_t i = 0; i < LANES; i++)
                ranks[i] += keys[other] < keys[first + i];
        for (size_t i = 0; i < LANES; i++)
            sorted[ranks[i]] = keys[first + i];
    }
    return count;
}

CPU_DISPATCH(size_t, sort_keys, (int32_t * sorted, int32_t *keys, size_t count),
             (sorted, keys, count))

/* Huffman's algorithm with two queues: the leaves in rising order, and the nodes as they are made.
 * No leaf counts for less than `least`. Returns the greatest length. */
static unsigned find_lengths(struct huffman_encoder *encoder, size_t count, int32_t least)
{
    uint8_t *restrict lengths = encoder->code.lengths, *restrict parents = encoder->parents;
    uint8_t *restrict leaf_parents = encoder->leaf_parents;
    const int32_t *restrict leaves = encoder->leaves;
    int32_t *restrict weights = encoder->keys;
    size_t leaf = 0, node = 0;

    for (size_t made = 0; made < count - 1; made++) {
        int32_t sum = 0;

        weights[made] = INT32_MAX;
        for (int child = 0; child < 2; child++) {
            int32_t weight = MAX(leaves[leaf] >> 8, least);
            bool is_leaf = weight <= weights[node];

            sum += MIN(weight, weights[node]);
            leaf_parents[leaf] = parents[node] = (uint8_t)made;
            leaf += is_leaf;
            node += !is_leaf;
        }
        weights[made] = sum;
    }
    int32_t *depths = weights;
    depths[count - 2] = 1;
    for (size_t i = count - 2; i-- > 0;)
        depths[i] = depths[parents[i]] + 1;
    for (size_t i = 0; i < count; i++)
        lengths[leaves[i] & 0xff] = (uint8_t)depths[leaf_parents[i]];
    return lengths[leaves[0] & 0xff];
}

/* Takes the symbols that have words. A 0 starts a run of up to 16 others. */
static uint8_t *put_lengths(uint8_t *to, const struct huffman_code *code, size_t symbols)
{
    struct bit_writer writer = {.to = to};

    for (size_t i = 0, at = 0; i <= code->count; i++, at++) {
        size_t next = i < code->count ? code->symbols[i] : symbols;

        for (size_t run; at < next; at += run)
            bits_put(&writer, ((run = MIN(next - at, 16)) - 1) << 4, 8);
        if (i < code->count)
            bits_put(&writer, code->lengths[at], 4);
    }
    return bits_end(&writer);
}

uint8_t *huffman_put_code(uint8_t *to, struct huffman_encoder *encoder, size_t first,
                          const uint32_t *counts, const struct huffman_alphabet *alphabet)
{
    int32_t *keys = encoder->keys, *leaves = encoder->leaves;
    struct huffman_code *code = &encoder->code;
    uint32_t total = 0, bits = 0;
    size_t count = 0;

    for (size_t i = 0; i < alphabet->symbols; i++) {
        code->symbols[count] = (uint8_t)i;
        count += counts[i] > 0;
    }
    if (count < 2) { /* a complete code has two words or more */
        code->symbols[1] = count && code->symbols[0] ? code->symbols[0] : 1;
        code->symbols[0] = 0;
        count = 2;
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = (int32_t)(counts[code->symbols[i]] << 8 | code->symbols[i]);
        total += counts[code->symbols[i]];
    }
    leaves[code->count = sort_keys(leaves, keys, count)] = INT32_MAX;
    /* Rare symbols count for more until the tree is flat enough. */
    int32_t least = (int32_t)(3 * total >> (alphabet->max_bits + 1)) + 1;
    while (find_lengths(encoder, count, least) > alphabet->max_bits)
        least *= 2;
    huffman_assign(code);
    for (size_t i = 0; i < count; i++) {
        unsigned symbol = code->symbols[i], length = code->lengths[symbol];
        struct huffman_range range = alphabet->describe(symbol, alphabet->argument);

        encoder->factors[first + symbol] = (uint64_t)1 << length;
        encoder->offsets[first + symbol] = code->words[symbol] - (range.base << length);
        encoder->totals[first + symbol] = length + range.bits;
        bits += counts[symbol] * (length + range.bits);
    }
    encoder->are_short = (!first || encoder->are_short) && bits <= SHORT_BITS * total;
    return put_lengths(to, code, alphabet->symbols);
}

/* A number of over 54 bits loses its top ones in the product. Its base is a power of two. */
ALWAYS_INLINE void put_one(struct bit_writer *writer, const struct huffman_encoder *encoder,
                           size_t symbol, uint64_t number)
{
    uint64_t bits = number * encoder->factors[symbol] + encoder->offsets[symbol];
    unsigned total = encoder->totals[symbol];

    if (unlikely(total > MAX_PUT_BITS)) {
        bits_put(writer, (uint32_t)bits, 32);
        bits = low_bits(number >> (32 - top_bit(encoder->factors[symbol])), total -= 32);
    }
    bits_put(writer, bits, total);
}

ALWAYS_INLINE uint8_t *put_groups(uint8_t *to, const struct huffman_encoder *encoder,
                                  const uint8_t *symbols, const uint64_t *numbers, size_t count,
                                  size_t group)
{
    struct bit_writer writer = {.to = to};
    size_t at = 0;

    for (; at + group <= count; at += group) {
        uint64_t bits = 0;
        unsigned total = 0;

#pragma GCC unroll 4
        for (size_t i = 0; i < group; i++) {
            size_t symbol = symbols[at + i];

            bits |= (numbers[at + i] * encoder->factors[symbol] + encoder->offsets[symbol])
                    << total % 64;
            total += encoder->totals[symbol];
        }
        if (likely(total <= MAX_PUT_BITS)) {
            bits_put(&writer, bits, total);
            continue;
        }
        /* Or the compiler keeps the group's values for here, and runs out of registers. */
        __asm__ volatile("" ::: "memory");
        for (size_t i = at; i < at + group; i++)
            put_one(&writer, encoder, symbols[i], numbers[i]);
    }
    for (; at < count; at++)
        put_one(&writer, encoder, symbols[at], numbers[at]);
    return bits_end(&writer);
}

ALWAYS_INLINE uint8_t *put_stream_body(uint8_t *to, const struct huffman_encoder *encoder,
                                       const uint8_t *symbols, const uint64_t *numbers,
                                       size_t count)
{
    return encoder->are_short ? put_groups(to, encoder, symbols, numbers, count, 4)
                              : put_groups(to, encoder, symbols, numbers, count, 2);
}

CPU_DISPATCH(uint8_t *, put_stream,
             (uint8_t * to, const struct huffman_encoder *encoder, const uint8_t *symbols,
              const uint64_t *numbers, size_t count),
             (to, encoder, symbols, numbers, count))

uint8_t *huffman_put_stream(uint8_t *to, const struct huffman_encoder *encoder,
                            const uint8_t *symbols, const uint64_t *numbers, size_t count)
{
    return put_stream(to, encoder, symbols, numbers, count);
}

ALWAYS_INLINE size_t find_symbols_body(uint8_t *symbols, uint32_t *counts, const uint64_t *numbers,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t large = HUFFMAN_DIRECT - HUFFMAN_DIRECT_BITS + top_bit(numbers[i] | HUFFMAN_DIRECT);

        counts[symbols[i] = (uint8_t)MIN(numbers[i], large)]++;
    }
    return count;
}

CPU_DISPATCH(size_t, find_symbols,
             (uint8_t * symbols, uint32_t *counts, const uint64_t *numbers, size_t count),
             (symbols, counts, numbers, count))

uint8_t *huffman_put_list(uint8_t *to, struct huffman_encoder *encoder, uint8_t *symbols,
                          const uint64_t *numbers, size_t count)
{
    if (count < HUFFMAN_SHORT_LIST) {
        for (size_t i = 0; i < count; i++)
            to = varint_put(to, numbers[i]);
        return to;
    }
    uint32_t *counts = memset(encoder->list_counts, 0, sizeof encoder->list_counts);
    find_symbols(symbols, counts, numbers, count);
    to = huffman_put_code(to, encoder, 0, counts, &huffman_list_alphabet);
    return put_stream(to, encoder, symbols, numbers, count);
}
