/* Chooses a coding for a column from a sample, and writes it. */
#include "base/cpu.h"
#include "format/column.h"

#define SAMPLES 24
#define VARINTS_ONLY 0

struct plan {
    enum predictor predictor;
    unsigned shift, width;
};

ALWAYS_INLINE uint64_t residual(enum predictor predictor, const uint64_t *value, unsigned shift)
{
    uint64_t step = predictor == PREDICT_BASE ? value[0] : value[0] - value[-1];

    return (predictor == PREDICT_DELTA ? zigzag(step) : step) >> shift;
}

/* Returns the sample's size as varints. */
ALWAYS_INLINE unsigned take_sample(uint64_t *sample, size_t size, enum predictor predictor,
                                   unsigned shift, const uint64_t *values, size_t count)
{
    size_t gap = (count - 1) / size;
    unsigned bytes = 0;

    /* Uneven steps keep a program's period from hiding in the gaps. */
    for (size_t i = 0; i < size; i++) {
        sample[i] = residual(predictor, values + 1 + i * gap + ((i * 37 & 63) * gap >> 6), shift);
        bytes += varint_size(sample[i]);
    }
    return bytes;
}

/* Fixed widths are faster both ways, so they win unless varints are clearly smaller. */
ALWAYS_INLINE unsigned choose_width(const uint64_t *sample, size_t size, unsigned varint_bytes)
{
    for (unsigned width = 1; width * size <= varint_bytes + size / 8 && width <= 8; width++) {
        size_t bytes = width * size;

        for (size_t i = 0; i < size; i++)
            bytes += sample[i] > low_bytes_mask(width) ? varint_size(sample[i]) : 0;
        if (bytes <= varint_bytes + size / 8)
            return width;
    }
    return VARINTS_ONLY;
}

ALWAYS_INLINE struct plan make_plan(const uint64_t *values, size_t count, bool rising,
                                    unsigned shift)
{
    size_t size = MIN(count - 1, SAMPLES);
    uint64_t steps[SAMPLES], plain[SAMPLES];
    enum predictor predictor = rising ? PREDICT_RISING : PREDICT_DELTA;
    unsigned bytes = take_sample(steps, size, predictor, shift, values, count);

    if (!rising) {
        unsigned plain_bytes = take_sample(plain, size, PREDICT_BASE, shift, values, count);

        if (plain_bytes <= bytes + size / 8)
            return (struct plan){PREDICT_BASE, shift, choose_width(plain, size, plain_bytes)};
    }
    return (struct plan){predictor, shift, choose_width(steps, size, bytes)};
}

/* Returns all the residuals ORed together. */
ALWAYS_INLINE uint64_t find_residuals(uint64_t *restrict to, const uint64_t *restrict values,
                                      size_t count, enum predictor predictor, uint64_t shift)
{
    uint64_t bits = to[0] = predictor == PREDICT_BASE ? values[0] >> shift : 0;

    for (size_t i = 1; i < count; i++)
        bits |= to[i] = residual(predictor, values + i, (unsigned)shift);
    return bits;
}

ALWAYS_INLINE void put_dense(uint8_t *restrict to, const uint64_t *restrict from, size_t count,
                             unsigned width)
{
    if (width == 1)
        for (size_t i = 0; i < count; i++)
            to[i] = (uint8_t)from[i];
    else if (width == 2)
        for (size_t i = 0; i < count; i++)
            store16(to + 2 * i, (uint16_t)from[i]);
    else
        for (size_t i = 0; i < count; i++)
            store64(to + width * i, from[i]);
}

/* Marks each residual that does not fit with all ones, and appends it as a varint. */
ALWAYS_INLINE uint8_t *put_escapes(uint8_t *dense, const uint64_t *from, size_t count,
                                   unsigned width)
{
    enum { GROUP = 16 };
    uint8_t *to = dense + count * width;
    uint64_t mark = low_bytes_mask(width);

    for (size_t start = 0; start < count; start += GROUP) {
        if (start + GROUP <= count) {
            uint64_t bits = 0;

            for (size_t i = 0; i < GROUP; i++)
                bits |= from[start + i] | (from[start + i] + 1);
            if (bits <= mark)
                continue;
        }
        for (size_t i = start; i < MIN(start + GROUP, count); i++)
            if (from[i] >= mark) {
                store64(dense + i * width, load64(dense + i * width) | mark);
                to = varint_put(to, from[i]);
            }
    }
    return to;
}

ALWAYS_INLINE uint8_t *pack(uint8_t *to, const uint64_t *values, size_t count, bool rising,
                            uint64_t *residuals)
{
    uint64_t first = values[0], bits = 0;

    for (size_t i = 0; i < count; i++)
        bits |= values[i] ^ first;
    if (!bits) {
        *to++ = 0;
        return varint_put(to, first);
    }

    struct plan plan = make_plan(values, count, rising, (unsigned)__builtin_ctzll(bits));
    if (plan.predictor == PREDICT_BASE) {
        bits = find_residuals(residuals, values, count, PREDICT_BASE, plan.shift);
        first &= ((uint64_t)1 << plan.shift) - 1;
    } else if (plan.predictor == PREDICT_DELTA) {
        bits = find_residuals(residuals, values, count, PREDICT_DELTA, plan.shift);
    } else {
        bits = find_residuals(residuals, values, count, PREDICT_RISING, plan.shift);
    }

    bool has_varints = bits > low_bytes_mask(plan.width);
    *to++ = (uint8_t)(plan.width | (unsigned)plan.predictor << COLUMN_PREDICTOR_SHIFT |
                      (has_varints ? COLUMN_HAS_VARINTS : 0));
    *to++ = (uint8_t)plan.shift;
    to = varint_put(to, first);
    uint8_t *data = has_varints ? to + 3 : to, *varints = data + count * plan.width, *end = varints;
    if (plan.width == VARINTS_ONLY) {
        for (size_t i = 0; i < count; i++)
            end = varint_put(end, residuals[i]);
    } else {
        put_dense(data, residuals, count, plan.width);
        if (has_varints)
            end = put_escapes(data, residuals, count, plan.width);
    }
    if (has_varints) {
        store16(to, (uint16_t)(end - varints));
        to[2] = (uint8_t)((end - varints) >> 16);
    }
    return end;
}

#if CPU_X86_64
CPU_TUNED static uint8_t *pack_tuned(uint8_t *to, const uint64_t *values, size_t count, bool rising,
                                     uint64_t *spare)
{
    return pack(to, values, count, rising, spare);
}
#endif

uint8_t *column_pack(uint8_t *to, const uint64_t *values, size_t count, bool rising,
                     uint64_t *spare)
{
#if CPU_X86_64
    if (cpu_is_tuned())
        return pack_tuned(to, values, count, rising, spare);
#endif
    return pack(to, values, count, rising, spare);
}
