/* What the packer and the decoder of heap events both keep, so that they predict alike.
 *
 * All of an event but its time and addresses is its *pattern*, and one pattern tends to follow
 * another. A program mostly frees a recent block, and an allocator mostly hands out the block of
 * that size that was freed last, or else the memory after the last new one. See doc/format.md. */
#ifndef FORMAT_HEAP_MODEL_H
#define FORMAT_HEAP_MODEL_H

#include "format/huffman.h"
#include "format/record.h"

#define HEAP_PART_HEAD 4
#define HEAP_MAX_SHAPES 64
#define NO_SHAPE HEAP_MAX_SHAPES
#define ALLOC_WORDS (HEAP_STACK + 1) /* of a plain allocation */
#define HEAP_MAX_PATTERNS 16383
#define HEAP_HISTORY 1024
#define HEAP_SIZE_CLASSES 256
#define HEAP_UNIT_BITS 4

/* A symbol's top two bits say how the pattern is found. */
enum {
    PATTERN_FREE = 0,       /* it is the first shape of frees with one word */
    PATTERN_PREDICTED = 64, /* the one that followed the previous pattern last time */
    PATTERN_NEW = 128,
    PATTERN_NUMBERED = 192,
    PATTERN_MASK = 192
};

/* The others say what the address's number means, and which its top bit is. */
enum { ADDRESS_RECENT = 32, ADDRESS_BITS_MASK = 31, ADDRESS_ESCAPE = 24 };

/* A numbered pattern's number lies above the address's. */
static inline struct huffman_range heap_describe_code(unsigned symbol, unsigned pattern_bits)
{
    unsigned bits = (symbol & ADDRESS_BITS_MASK) % ADDRESS_ESCAPE;

    return (struct huffman_range){(uint64_t)1 << bits,
                                  bits + (symbol >= PATTERN_NUMBERED ? pattern_bits : 0)};
}

static inline struct huffman_alphabet heap_code_alphabet(size_t pattern_count)
{
    return (struct huffman_alphabet){HUFFMAN_MAX_SYMBOLS, HUFFMAN_MAX_BITS, heap_describe_code,
                                     top_bit(pattern_count | 1) + 1};
}

/* A time's number is one more than its steps, and its symbol is that number's top bit. */
#define TIME_SYMBOLS 40
#define TIME_CODE_BITS 8

static inline struct huffman_range heap_describe_time(unsigned symbol, unsigned unused)
{
    (void)unused;
    return (struct huffman_range){(uint64_t)1 << symbol, symbol};
}

static inline struct huffman_alphabet heap_time_alphabet(void)
{
    return (struct huffman_alphabet){TIME_SYMBOLS, TIME_CODE_BITS, heap_describe_time, 0};
}

/* An event releases the block in its first word, takes the one in its next, or both, or neither. */
struct heap_role {
    bool releases, takes;
};

static inline struct heap_role heap_role_of(unsigned type, size_t words)
{
    bool moves = type == RECORD_REALLOC && words >= 2;

    return (struct heap_role){.releases = moves || (type == RECORD_FREE && words),
                              .takes = moves || (type == RECORD_ALLOC && words)};
}

/* Takes a pattern's first and third value, or 0 for one that it lacks. */
static inline uint8_t heap_size_class(uint64_t size, uint64_t usable)
{
    return (uint8_t)((usable ? usable : heap_usual_size(size)) >> HEAP_UNIT_BITS);
}

/* How far apart such blocks lie when they are cut from fresh memory. */
ALWAYS_INLINE uint64_t heap_block_span(size_t size_class)
{
    return (size_class + 1) << HEAP_UNIT_BITS;
}

/* A ring of the latest blocks, and through it a stack of the freed ones for each size class. It
 * starts zeroed with each chunk. */
struct heap_history {
    uint64_t addresses[HEAP_HISTORY];
    uint16_t below[HEAP_HISTORY];
    uint16_t size_classes[HEAP_HISTORY];
    uint16_t last_freed[HEAP_SIZE_CLASSES];
};

ALWAYS_INLINE void history_release(struct heap_history *history, size_t block)
{
    uint16_t *top = &history->last_freed[history->size_classes[block]];

    history->below[block] = *top;
    *top = (uint16_t)block;
}

ALWAYS_INLINE void history_take(struct heap_history *history, size_t block, uint64_t address,
                                size_t size_class)
{
    history->addresses[block] = address;
    history->size_classes[block] = (uint16_t)size_class;
}

#endif
