/* The working memory of heap_pack.c and heap_walk.c. */
#ifndef FORMAT_HEAP_PACKER_H
#define FORMAT_HEAP_PACKER_H

#include "format/codings.h"
#include "format/heap_model.h"

#define MAX_RECORDS (PACK_MAX_BYTES / RECORD_HEAD + 1)
#define MAX_WORDS (PACK_MAX_BYTES / 8)
#define BLOCK_HASH_BITS 12
#define PATTERN_HASH_BITS 12
_Static_assert(MAX_RECORDS <= HEAP_MAX_PATTERNS, "each may have a pattern");

struct heap_shape {
    uint32_t code, count;
    uint8_t type, words;
    struct heap_role role;
};

struct pattern {
    uint64_t first[2]; /* of its values, or 0 */
    uint32_t values;   /* where its first record has them all */
    uint16_t next;
    uint8_t shape, size_class;
};

/* What changes with most records. The quick paths keep a copy, which can stay in registers. */
struct walk {
    size_t count, taken;
    struct pattern *pattern;
};

struct heap_packer {
    struct {
        struct heap_history history;
        uint16_t blocks[1 << BLOCK_HASH_BITS];
        uint16_t patterns[1 << PATTERN_HASH_BITS];
        uint32_t counts[HUFFMAN_MAX_SYMBOLS];
    } zeroed;
    struct heap_shape shapes[HEAP_MAX_SHAPES];
    size_t shape_count, pattern_count, side_count;
    size_t free_shape, alloc_shape;
    uint64_t free_head, alloc_head; /* the first eight bytes of their code, type and size */
    uint64_t last_released, fresh;
    const uint8_t *records;
    struct walk walk;
    struct huffman_encoder encoder;
    struct pattern patterns[MAX_RECORDS + 1]; /* from 1 */
    uint8_t symbols[MAX_RECORDS], list_symbols[MAX_WORDS];
    uint64_t sides[MAX_WORDS];
    union {
        struct {
            uint64_t numbers[MAX_RECORDS], times[MAX_RECORDS];
        };
        uint64_t list[MAX_WORDS];
    };
};
_Static_assert(sizeof(struct heap_packer) <= CODING_SCRATCH_SIZE, "it fits");

/* Takes the records that start before `until`, and maybe one more. Null if it cannot. */
const uint8_t *heap_walk(struct heap_packer *packer, const uint8_t *record, const uint8_t *until,
                         const uint8_t *end);

#endif
