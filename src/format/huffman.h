/* Huffman codes, the streams of bits that hold them, and lists of numbers in such a code. See
 * doc/format.md. Nothing here allocates. */
#ifndef FORMAT_HUFFMAN_H
#define FORMAT_HUFFMAN_H

#include <stdbool.h>

#include "base/bytes.h"

#define HUFFMAN_MAX_SYMBOLS 256
#define HUFFMAN_MAX_BITS 10
#define HUFFMAN_SORT_LANES 8

/* A list of fewer numbers is varints. In a longer one, the small numbers are their own symbols. */
#define HUFFMAN_SHORT_LIST 192
#define HUFFMAN_DIRECT_BITS 7
#define HUFFMAN_DIRECT (1u << HUFFMAN_DIRECT_BITS)
#define HUFFMAN_NUMBER_SYMBOLS (HUFFMAN_DIRECT + 64 - HUFFMAN_DIRECT_BITS)

/* The place of the highest bit that is set. */
ALWAYS_INLINE unsigned top_bit(uint64_t value)
{
    return 63 ^ (unsigned)__builtin_clzll(value);
}

ALWAYS_INLINE uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & (((uint64_t)1 << count) - 1);
}

/* Choices that follow the data cost more as branches, which compilers make of `?:` at will. */
ALWAYS_INLINE uint64_t select_bits(bool test, uint64_t if_so, uint64_t if_not)
{
    return if_not ^ ((if_so ^ if_not) & (0 - (uint64_t)test));
}

/* A word's first bit is its lowest. */
struct huffman_code {
    size_t count;
    uint8_t symbols[HUFFMAN_MAX_SYMBOLS]; /* those that have words, rising */
    uint8_t lengths[HUFFMAN_MAX_SYMBOLS]; /* by symbol, as are the words */
    uint16_t words[HUFFMAN_MAX_SYMBOLS];
};

/* Gives the symbols their canonical words. False unless the lengths make a complete code. */
bool huffman_assign(struct huffman_code *code);

/* A symbol stands for the numbers from `base` on, and its word is followed by `bits` bits that are
 * added to that. */
struct huffman_range {
    uint64_t base;
    unsigned bits;
};

typedef struct huffman_range huffman_describe(unsigned symbol, unsigned argument);

struct huffman_alphabet {
    unsigned symbols, max_bits; /* at most a quarter of 2^max_bits symbols */
    huffman_describe *describe;
    unsigned argument;
};

extern const struct huffman_alphabet huffman_list_alphabet;

/* Ready to write with: a number times its symbol's factor, plus its offset, is all its bits. */
struct huffman_encoder {
    uint64_t factors[HUFFMAN_MAX_SYMBOLS], offsets[HUFFMAN_MAX_SYMBOLS];
    uint32_t totals[HUFFMAN_MAX_SYMBOLS];
    bool are_short;

    /* For making a code. The recorder may be on a small stack. */
    struct huffman_code code;
    int32_t keys[HUFFMAN_MAX_SYMBOLS + HUFFMAN_SORT_LANES], leaves[HUFFMAN_MAX_SYMBOLS + 1];
    uint8_t leaf_parents[HUFFMAN_MAX_SYMBOLS + 1], parents[HUFFMAN_MAX_SYMBOLS];
    uint32_t list_counts[HUFFMAN_NUMBER_SYMBOLS];
};

/* Makes a code for these counts, which add up to less than 2^22, and writes its lengths. Its
 * symbols get the encoder's places from `first` on. */
uint8_t *huffman_put_code(uint8_t *to, struct huffman_encoder *encoder, size_t first,
                          const uint32_t *counts, const struct huffman_alphabet *alphabet);

/* These may write nine bytes past the end that they give. `symbols` is room for `count`. */
uint8_t *huffman_put_stream(uint8_t *to, const struct huffman_encoder *encoder,
                            const uint8_t *symbols, const uint64_t *numbers, size_t count);
uint8_t *huffman_put_list(uint8_t *to, struct huffman_encoder *encoder, uint8_t *symbols,
                          const uint64_t *numbers, size_t count);

/* Gives 57 bits or more, from bit number `at`. */
ALWAYS_INLINE uint64_t bits_peek(const uint8_t *bytes, size_t at)
{
    return load64(bytes + at / 8) >> at % 8;
}

/* What a stream's next bits begin with: a word, and then the bits that go with its symbol. */
struct huffman_entry {
    uint8_t length, total; /* without those bits, and with them */
    uint8_t symbol;
    uint8_t base_bit; /* the top bit of the symbol's base */
};

/* The number less its base, if it and its word take no more than bits_peek gives. */
ALWAYS_INLINE uint64_t huffman_rest(const struct huffman_entry *entry, uint64_t bits)
{
    return low_bits(bits, entry->total) >> entry->length;
}

/* A place in a body, which has COLUMN_SLACK readable bytes past its end. */
struct body_cursor {
    const uint8_t *body;
    size_t size, offset;
};

/* These are false if the data is invalid or runs out. */
bool body_get_varint(struct body_cursor *cursor, uint64_t limit, uint64_t *number);
bool huffman_get_list(struct body_cursor *cursor, uint64_t *numbers, size_t count);

/* Reads a code's lengths, and fills a table of 2^max_bits entries. */
bool huffman_get_table(struct body_cursor *cursor, struct huffman_entry *table,
                       const struct huffman_alphabet *alphabet);

#endif
