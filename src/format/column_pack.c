/* Chooses a coding for a column from a sample, and writes it. */
#include "base/cpu.h"
#include "format/column_plan.h"

#define BLOCK 64
#define SAMPLES 24
#define LANES 32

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

ALWAYS_INLINE struct column_plan make_plan(const uint64_t *values, size_t count, bool rising,
                                           unsigned shift)
{
    size_t size = MIN(count - 1, SAMPLES);
    uint64_t steps[SAMPLES], plain[SAMPLES];
    enum predictor predictor = rising ? PREDICT_RISING : PREDICT_DELTA;
    unsigned bytes = take_sample(steps, size, predictor, shift, values, count);

    if (!rising) {
        unsigned plain_bytes = take_sample(plain, size, PREDICT_BASE, shift, values, count);

        if (plain_bytes <= bytes + size / 8)
            return (struct column_plan){PREDICT_BASE, shift,
                                        choose_width(plain, size, plain_bytes)};
    }
    return (struct column_plan){predictor, shift, choose_width(steps, size, bytes)};
}

/* Takes values that have one before them. The result exceeds a width's mark if any residual
 * reaches that mark. */
ALWAYS_INLINE uint64_t find_residuals(uint64_t *restrict to, const uint64_t *restrict values,
                                      size_t count, enum predictor predictor, unsigned shift)
{
    uint64_t bits = 0;

#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        to[i] = residual(predictor, values + i, shift);
        bits |= to[i] | (to[i] + 1);
    }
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

/* A residual that does not fit is marked with all ones, and goes among the varints. */
ALWAYS_INLINE uint8_t *put_block(uint8_t *dense, uint8_t *varints, const uint64_t *residuals,
                                 size_t count, unsigned width, uint64_t bits)
{
    uint64_t mark = low_bytes_mask(width);

    if (width == VARINTS_ONLY) {
        for (size_t i = 0; i < count; i++)
            varints = varint_put(varints, residuals[i]);
        return varints;
    }
    uint64_t after = load64(dense + count * width); /* which whole-word stores run over */
    put_dense(dense, residuals, count, width);
    store64(dense + count * width, after);
    if (likely(bits <= mark))
        return varints;
    uint64_t escapes = 0;
    for (uint64_t i = 0; i < count; i++)
        escapes |= (uint64_t)(residuals[i] >= mark) << i;
    for (; escapes; escapes &= escapes - 1) {
        size_t i = (size_t)__builtin_ctzll(escapes);

        store64(dense + i * width, load64(dense + i * width) | mark);
        varints = varint_put(varints, residuals[i]);
    }
    return varints;
}

/* Returns the end of the varints. Small blocks keep the residuals in the nearest cache. */
ALWAYS_INLINE uint8_t *put_values(uint8_t *dense, uint8_t *varints, const uint64_t *values,
                                  size_t count, struct column_plan plan)
{
    uint64_t residuals[BLOCK], bits;

#if CPU_X86_64
    if (cpu_has_avx512())
        return column_put_values_avx512(dense, varints, values, count, plan);
#endif
    residuals[0] = plan.predictor == PREDICT_BASE ? values[0] >> plan.shift : 0;
    varints =
        put_block(dense, varints, residuals, 1, plan.width, residuals[0] | (residuals[0] + 1));
    for (size_t at = 1, size; at < count; at += size) {
        size = MIN(count - at, BLOCK);
        if (plan.predictor == PREDICT_BASE)
            bits = find_residuals(residuals, values + at, size, PREDICT_BASE, plan.shift);
        else if (plan.predictor == PREDICT_DELTA)
            bits = find_residuals(residuals, values + at, size, PREDICT_DELTA, plan.shift);
        else
            bits = find_residuals(residuals, values + at, size, PREDICT_RISING, plan.shift);
        varints = put_block(dense + at * plan.width, varints, residuals, size, plan.width, bits);
    }
    return varints;
}

/* For values that differ only in four bits or fewer, as shape numbers mostly do. */
ALWAYS_INLINE uint8_t *put_narrow(uint8_t *to, const uint64_t *values, size_t count, unsigned shift,
                                  unsigned bits)
{
    const uint64_t per_word = 64 / bits, mask = ((uint64_t)1 << bits) - 1;

    for (size_t at = 0; at < count; at += per_word) {
        uint64_t word = 0, size = MIN(count - at, per_word);

        for (uint64_t i = 0; i < size; i++)
            word |= (values[at + i] >> shift & mask) << i * bits;
        store64(to + at / per_word * 8, word);
    }
    return to + (count * bits + 7) / 8;
}

ALWAYS_INLINE uint8_t *pack_narrow(uint8_t *to, const uint64_t *values, size_t count,
                                   unsigned shift, uint64_t varying)
{
    unsigned width = COLUMN_NARROW + (varying > 1) + (varying > 3);

    *to++ = (uint8_t)width;
    *to++ = (uint8_t)shift;
    to = varint_put(to, values[0] & ~((((uint64_t)1 << column_bits(width)) - 1) << shift));
#if CPU_X86_64
    if (cpu_has_avx512())
        return column_put_narrow_avx512(to, values, count, shift, column_bits(width));
#endif
    return varying > 3   ? put_narrow(to, values, count, shift, 4)
           : varying > 1 ? put_narrow(to, values, count, shift, 2)
                         : put_narrow(to, values, count, shift, 1);
}

/* The bits in which values differ. The first few values may show already that the column has no
 * shift and is not narrow, which is all that the rest could tell. */
ALWAYS_INLINE uint64_t find_varying(const uint64_t *values, size_t count)
{
    size_t few = MIN(count, BLOCK);
    uint64_t bits = 0;

    for (size_t i = 0; i < few; i++)
        bits |= values[i] ^ values[0];
    if (bits & 1 && bits >= 16)
        return bits;
    /* Side by side, since one chain of results would wait for each step. */
    uint64_t lanes[LANES] = {0};
    for (; few + LANES <= count; few += LANES)
        for (size_t i = 0; i < LANES; i++)
            lanes[i] |= values[few + i] ^ values[0];
    for (size_t i = 0; count > BLOCK && i < LANES; i++)
        bits |= lanes[i] | (values[count - 1 - i] ^ values[0]);
    return bits;
}

ALWAYS_INLINE uint8_t *pack_body(uint8_t *to, const uint64_t *values, size_t count, bool rising)
{
    uint64_t base = values[0], bits = find_varying(values, count);
    uint8_t *mode = to++;

    *mode = 0;
    if (!bits)
        return varint_put(to, base);

    unsigned shift = (unsigned)__builtin_ctzll(bits);
    if (bits >> shift < 16)
        return pack_narrow(mode, values, count, shift, bits >> shift);

    struct column_plan plan = make_plan(values, count, rising, shift);
    *mode = (uint8_t)(plan.width | (unsigned)plan.predictor << COLUMN_PREDICTOR_SHIFT);
    *to++ = (uint8_t)plan.shift;
    to = varint_put(to, plan.predictor == PREDICT_BASE ? base & (((uint64_t)1 << plan.shift) - 1)
                                                       : base);

    uint8_t *length = to + count * plan.width, *varints = length + COLUMN_LENGTH_SIZE;
    size_t size = (size_t)(put_values(to, varints, values, count, plan) - varints);
    if (!size)
        return length;
    *mode |= COLUMN_HAS_VARINTS;
    store16(length, (uint16_t)size);
    length[2] = (uint8_t)(size >> 16);
    return varints + size;
}

CPU_DISPATCH(uint8_t *, pack, (uint8_t * to, const uint64_t *values, size_t count, bool rising),
             (to, values, count, rising))

uint8_t *column_pack(uint8_t *to, const uint64_t *values, size_t count, bool rising)
{
    return pack(to, values, count, rising);
}
