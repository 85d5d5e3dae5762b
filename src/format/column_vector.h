/* Decodes a column's residuals a vector at a time. The file for each instruction set includes this,
 * after it has defined LANES, TARGET, the type `lanes` and these:
 *
 *   make_gather, gather   put residuals of some bytes each in the lanes
 *   equal_lanes           a bit for each lane in which two vectors agree
 *   set_lane, last_lane   the second gives the last lane's value in all
 *   running_sums          each lane plus all before it
 *   store_apart           to every `stride`th word */
#ifndef FORMAT_COLUMN_VECTOR_H
#define FORMAT_COLUMN_VECTOR_H

#include "format/column.h"

TARGET ALWAYS_INLINE bool read_bytes(struct column *column, const uint8_t *body, uint64_t *to,
                                     size_t stride, size_t count, enum predictor predictor)
{
    const uint8_t *dense = body + column->dense, *varints = body + column->varints;
    const uint8_t *end = body + column->end;
    const size_t step = (size_t)LANES * column->width;
    const struct gather places = make_gather(column->width);
    const lanes zero = {0}, mark = zero + low_bytes_mask(column->width);
    const lanes shift = zero + column->shift;
    const bool has_varints = column->has_varints;
    lanes last = zero + column->last;

    for (; count; count -= LANES, dense += step, to += LANES * stride) {
        lanes values = gather(&places, dense);

        for (unsigned escapes = has_varints ? equal_lanes(values, mark) : 0; unlikely(escapes);
             escapes &= escapes - 1) {
            uint64_t residual;

            if (unlikely(varints >= end))
                return false;
            varints = varint_get(varints, &residual);
            values = set_lane(values, (unsigned)__builtin_ctz(escapes), residual);
        }
        if (predictor == PREDICT_DELTA)
            values = values >> 1 ^ (zero - (values & 1));
        values <<= shift;
        if (predictor != PREDICT_BASE)
            values = running_sums(values);
        store_apart(to, stride, last + values);
        if (predictor != PREDICT_BASE)
            last += last_lane(values);
    }
    column->last = last[0];
    column->dense = (uint32_t)(dense - body);
    column->varints = (uint32_t)(varints - body);
    return varints <= end;
}

TARGET ALWAYS_INLINE void read_bits(struct column *column, const uint8_t *body, uint64_t *to,
                                    size_t stride, size_t count)
{
    const uint8_t *dense = body + column->dense;
    const uint64_t bits = column_bits(column->width), mask = (1u << bits) - 1;
    const lanes zero = {0}, base = zero + column->last, shift = zero + column->shift;
    lanes places = zero;

    for (unsigned i = 0; i < LANES; i++)
        places[i] = i * bits;
    for (size_t at = column->taken * bits, end = at + count * bits; at < end;
         at += LANES * bits, to += LANES * stride) {
        lanes word = zero + (load64(dense + at / 8) >> at % 8);

        store_apart(to, stride, base + ((word >> places & mask) << shift));
    }
    column->taken += (uint32_t)count;
}

TARGET ALWAYS_INLINE bool read_strided(struct column *column, const uint8_t *body, uint64_t *to,
                                       size_t stride, size_t count)
{
    if (column->width >= COLUMN_NARROW) {
        read_bits(column, body, to, stride, count);
        return true;
    }
    if (column->predictor == PREDICT_BASE)
        return read_bytes(column, body, to, stride, count, PREDICT_BASE);
    if (column->predictor == PREDICT_DELTA)
        return read_bytes(column, body, to, stride, count, PREDICT_DELTA);
    return read_bytes(column, body, to, stride, count, PREDICT_RISING);
}

TARGET ALWAYS_INLINE bool read_vectors(struct column *column, const uint8_t *body, uint64_t *to,
                                       size_t stride, size_t count)
{
    if (stride == 1)
        return read_strided(column, body, to, 1, count);
    if (stride == 2)
        return read_strided(column, body, to, 2, count);
    return read_strided(column, body, to, stride, count);
}

#endif
