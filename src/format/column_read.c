/* Decodes columns, a few values at a time. */
#include "base/cpu.h"
#include "format/column.h"

/* Fewer values do not repay the setting up of vectors. */
#define VECTOR_MIN 16

bool column_open(struct column *column, const uint8_t *body, size_t body_size, size_t *offset,
                 size_t count)
{
    if (*offset >= body_size)
        return false;
    const uint8_t *at = body + *offset;
    unsigned mode = *at++;
    size_t varint_bytes = 0;

    *column = (struct column){.width = mode & COLUMN_WIDTH_MASK,
                              .predictor = mode >> COLUMN_PREDICTOR_SHIFT & 3,
                              .has_varints = mode & COLUMN_HAS_VARINTS,
                              .shift = mode ? *at++ : 0};
    at = varint_get(at, &column->last);
    column->dense = (uint32_t)(at - body);
    column->varints = column->dense + ((uint32_t)count * column_bits(column->width) + 7) / 8;
    if (column->has_varints && column->varints < body_size)
        varint_bytes = load32(body + column->varints) & low_bytes_mask(COLUMN_LENGTH_SIZE);
    column->varints += column->has_varints ? COLUMN_LENGTH_SIZE : 0;
    *offset = column->end = column->varints + (uint32_t)varint_bytes;
    return mode < 0x80 && (column->width < COLUMN_NARROW || mode <= COLUMN_WIDTH_MAX) &&
           column->predictor <= PREDICT_RISING && column->shift < 64 && *offset <= body_size;
}

enum storage { DENSE, DENSE_WITH_ESCAPES, VARINTS };

ALWAYS_INLINE bool read_run(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                            size_t count, enum predictor predictor, enum storage storage)
{
    const uint8_t *dense = body + column->dense, *varints = body + column->varints;
    const uint8_t *end = body + column->end;
    unsigned width = column->width;
    uint64_t last = column->last, mask = low_bytes_mask(width);
    uint64_t factor = (uint64_t)1 << column->shift;

#pragma GCC unroll 4
    for (; count; count--, to += stride) {
        uint64_t residual = 0;

        if (storage != VARINTS) {
            residual = load64(dense) & mask;
            dense += width;
        }
        if (storage == VARINTS || (storage == DENSE_WITH_ESCAPES && unlikely(residual == mask))) {
            if (unlikely(varints >= end))
                return false;
            varints = varint_get(varints, &residual);
        }
        *to = last + (predictor == PREDICT_DELTA ? unzigzag(residual) : residual) * factor;
        if (predictor != PREDICT_BASE)
            last = *to;
    }
    column->last = last;
    column->dense = (uint32_t)(dense - body);
    column->varints = (uint32_t)(varints - body);
    return varints <= end;
}

ALWAYS_INLINE bool read_predicted(struct column *column, const uint8_t *body, uint64_t *to,
                                  size_t stride, size_t count, enum predictor predictor)
{
    if (!column->has_varints)
        return read_run(column, body, to, stride, count, predictor, DENSE);
    if (column->width)
        return read_run(column, body, to, stride, count, predictor, DENSE_WITH_ESCAPES);
    return read_run(column, body, to, stride, count, predictor, VARINTS);
}

static void read_narrow(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                        size_t count)
{
    const uint8_t *dense = body + column->dense;
    unsigned bits = column_bits(column->width), mask = (1u << bits) - 1, shift = column->shift;
    uint64_t base = column->last;

    for (size_t at = (size_t)column->taken * bits, end = at + count * bits; at < end;
         at += bits, to += stride)
        *to = base + ((uint64_t)(dense[at / 8] >> at % 8 & mask) << shift);
    column->taken += (uint32_t)count;
}

bool column_read(struct column *column, const uint8_t *body, uint64_t *to, size_t stride,
                 size_t count)
{
#if CPU_X86_64
    if (count >= VECTOR_MIN && column->width && cpu_is_tuned()) {
        size_t most = count - count % COLUMN_GROUP;

        if (!(cpu_has_avx512() ? column_read_avx512 : column_read_avx2)(column, body, to, stride,
                                                                        most))
            return false;
        if (most == count)
            return true;
        to += most * stride;
        count -= most;
    }
#endif
    if (column->width >= COLUMN_NARROW) {
        read_narrow(column, body, to, stride, count);
        return true;
    }
    if (column->predictor == PREDICT_BASE)
        return read_predicted(column, body, to, stride, count, PREDICT_BASE);
    if (column->predictor == PREDICT_DELTA)
        return read_predicted(column, body, to, stride, count, PREDICT_DELTA);
    return read_predicted(column, body, to, stride, count, PREDICT_RISING);
}
