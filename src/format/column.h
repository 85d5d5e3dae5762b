/* Columns: runs of 64-bit values, each coded in the way that suits it. See doc/format.md. */
#ifndef FORMAT_COLUMN_H
#define FORMAT_COLUMN_H

#include <stdbool.h>

#include "base/bytes.h"

/* The bits of a column's first byte. */
#define COLUMN_WIDTH_MASK 0x0f
#define COLUMN_PREDICTOR_SHIFT 4
#define COLUMN_HAS_VARINTS 0x40

/* Widths 9, 10 and 11 stand for residuals of 1, 2 and 4 bits. */
#define COLUMN_NARROW 9
#define COLUMN_WIDTH_MAX 11

static inline unsigned column_bits(unsigned width)
{
    return width < COLUMN_NARROW ? 8 * width : 1u << (width - COLUMN_NARROW);
}

enum predictor {
    PREDICT_BASE = 0,  /* value = base + residual */
    PREDICT_DELTA = 1, /* value = previous + signed residual */
    PREDICT_RISING = 2 /* value = previous + residual */
};

#define COLUMN_LENGTH_SIZE 3
#define COLUMN_VALUE_BOUND (7 + VARINT_MAX)

/* Room to read or write past the end of coded data. */
#define COLUMN_SLACK 32

/* Codes `count` values, at least one, and returns the end. */
uint8_t *column_pack(uint8_t *to, const uint64_t *values, size_t count, bool rising);

static inline uint8_t *column_pack_constant(uint8_t *to, uint64_t value)
{
    *to = 0;
    return varint_put(to + 1, value);
}

/* A place in a coded column. Offsets count from the start of the chunk's body. */
struct column {
    uint64_t last;
    uint32_t dense, varints, end;
    uint32_t taken; /* of narrow residuals */
    uint8_t width, shift, predictor;
    bool has_varints;
};

/* Reads the column's head at `*offset` and moves that past the column. False if it is invalid. */
bool column_open(struct column *column, const uint8_t *body, size_t body_size, size_t *offset,
                 size_t count);

/* If so, every value is `last`. */
static inline bool column_is_constant(const struct column *column)
{
    return !column->width && !column->has_varints;
}

/* Decodes the next values to every `stride`th word. In all, take no more than were opened. False
 * if the data runs out. */
bool column_read(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                 size_t count);

/* The same on x86-64, for a column whose width is not 0, and a multiple of COLUMN_GROUP values. */
#define COLUMN_GROUP 8
bool column_read_avx2(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                      size_t count);
bool column_read_avx512(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                        size_t count);

#endif
