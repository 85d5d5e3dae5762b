/* Writes a column's residuals eight at a time, with no pass but one over the values. */
#include "base/cpu.h"
#include "format/column_plan.h"

#if CPU_X86_64
#include <immintrin.h>

#define ALL_LANES 0xff
#define EVERY_BYTE 0x0101010101010101u

struct coder {
    __m512i shift, mark;
    __m512i order; /* brings the low `width` bytes of each lane together */
    __m512i joined_order;
    __m512i before;
    __mmask8 may_escape;
    size_t width;
    uint8_t *dense, *varints;
};

CPU_AVX512 ALWAYS_INLINE __mmask8 first_lanes(size_t count)
{
    return (__mmask8)_bzhi_u32(ALL_LANES, (unsigned)count);
}

CPU_AVX512 static __attribute__((noinline, cold)) uint8_t *
put_long_varints(uint8_t *to, __m512i values, __mmask8 lanes)
{
    uint64_t each[8];

    _mm512_storeu_si512(each, values);
    for (unsigned left = lanes; left; left &= left - 1)
        to = varint_put(to, each[__builtin_ctz(left)]);
    return to;
}

/* Does what varint_put does in each lane, and squeezes out the unused bytes. */
CPU_AVX512 ALWAYS_INLINE uint8_t *put_varints(uint8_t *to, __m512i values, __mmask8 lanes)
{
    const __m512i one = _mm512_set1_epi64(1);

    if (unlikely(_mm512_mask_test_epi64_mask(lanes, values,
                                             _mm512_slli_epi64(_mm512_set1_epi64(-1), 56))))
        return put_long_varints(to, values, lanes);
    __m512i top_bit = _mm512_lzcnt_epi64(values | one) ^ 63;
    __m512i extra = _mm512_srli_epi64(_mm512_mul_epu32(top_bit, _mm512_set1_epi64(37)), 8);
    __m512i coded = _mm512_sllv_epi64(_mm512_slli_epi64(values, 1) | one, extra);
    __mmask64 used = _mm512_movepi8_mask(
        _mm512_maskz_srlv_epi64(lanes, _mm512_set1_epi64(-1), _mm512_slli_epi64(extra ^ 7, 3)));
    unsigned size = (unsigned)__builtin_popcountll(used);

    /* In a register: compressing straight to memory is very slow on some processors. */
    _mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, size),
                            _mm512_maskz_compress_epi8(used, coded));
    return to + size;
}

CPU_AVX512 ALWAYS_INLINE __m512i find_residuals(struct coder *coder, __m512i values,
                                                enum predictor predictor)
{
    __m512i residuals = values;

    if (predictor != PREDICT_BASE)
        residuals = _mm512_sub_epi64(values, _mm512_alignr_epi64(values, coder->before, 7));
    if (predictor == PREDICT_DELTA)
        residuals = _mm512_slli_epi64(residuals, 1) ^ _mm512_srai_epi64(residuals, 63);
    coder->before = values;
    return _mm512_srlv_epi64(residuals, coder->shift);
}

/* A residual that does not fit is marked with all ones, and goes among the varints. */
CPU_AVX512 ALWAYS_INLINE void put_vector(struct coder *coder, __m512i residuals, size_t count)
{
    __mmask8 escapes = _mm512_mask_cmpge_epu64_mask(first_lanes(count) & coder->may_escape,
                                                    residuals, coder->mark);

    _mm512_mask_storeu_epi8(
        coder->dense, _bzhi_u64(UINT64_MAX, (unsigned)(count * coder->width)),
        _mm512_permutexvar_epi8(coder->order, _mm512_min_epu64(residuals, coder->mark)));
    coder->dense += 8 * coder->width;
    if (unlikely(escapes))
        coder->varints = put_varints(coder->varints, residuals, escapes);
}

/* Writes 32 residuals of one or two bytes, which most are, with one store and one test. */
CPU_AVX512 ALWAYS_INLINE void put_four_vectors(struct coder *coder, const __m512i *residuals)
{
    __m512i most = _mm512_max_epu64(_mm512_max_epu64(residuals[0], residuals[1]),
                                    _mm512_max_epu64(residuals[2], residuals[3]));

    if (unlikely(_mm512_cmpge_epu64_mask(most, coder->mark))) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            put_vector(coder, residuals[i], 8);
        return;
    }
    __m512i joined = residuals[0] | _mm512_slli_epi64(residuals[1], 16) |
                     _mm512_slli_epi64(residuals[2], 32) | _mm512_slli_epi64(residuals[3], 48);
    joined = _mm512_permutexvar_epi8(coder->joined_order, joined);
    if (coder->width == 1)
        _mm256_storeu_si256((void *)coder->dense, _mm512_castsi512_si256(joined));
    else
        _mm512_storeu_si512(coder->dense, joined);
    coder->dense += 32 * coder->width;
}

CPU_AVX512 ALWAYS_INLINE uint8_t *put_all(struct coder coder, const uint64_t *values, size_t count,
                                          enum predictor predictor)
{
    for (; (coder.width == 1 || coder.width == 2) && count >= 32; values += 32, count -= 32) {
        __m512i residuals[4];

#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            residuals[i] = find_residuals(&coder, _mm512_loadu_si512(values + 8 * i), predictor);
        put_four_vectors(&coder, residuals);
    }
    for (; count >= 8; values += 8, count -= 8) {
        __m512i residuals = find_residuals(&coder, _mm512_loadu_si512(values), predictor);

        if (coder.width == VARINTS_ONLY)
            coder.varints = put_varints(coder.varints, residuals, ALL_LANES);
        else
            put_vector(&coder, residuals, 8);
    }
    __m512i last = _mm512_maskz_loadu_epi64(first_lanes(count), values);
    put_vector(&coder, find_residuals(&coder, last, predictor), count);
    return coder.varints;
}

/* Where put_four_vectors has each byte of the result. */
CPU_AVX512 ALWAYS_INLINE __m512i order_of_joined(unsigned width)
{
    _Alignas(64) static const uint8_t orders[2][64] = {
#define BYTES(at) (at), (at) + 8, (at) + 16, (at) + 24, (at) + 32, (at) + 40, (at) + 48, (at) + 56
#define PAIRS(at) (at), (at) + 1, (at) + 8, (at) + 9, (at) + 16, (at) + 17, (at) + 24, (at) + 25
        {BYTES(0), BYTES(2), BYTES(4), BYTES(6)},
        {PAIRS(0), PAIRS(32), PAIRS(2), PAIRS(34), PAIRS(4), PAIRS(36), PAIRS(6), PAIRS(38)}};

    return _mm512_load_si512(orders[width == 2]);
}

CPU_AVX512 uint8_t *column_put_values_avx512(uint8_t *dense, uint8_t *varints,
                                             const uint64_t *values, size_t count,
                                             struct column_plan plan)
{
    const __m512i places =
        _mm512_add_epi8(_mm512_set1_epi64(0x0706050403020100),
                        _mm512_mullo_epi64(_mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0),
                                           _mm512_set1_epi64(8 * EVERY_BYTE)));
    struct coder coder = {
        .shift = _mm512_set1_epi64(plan.shift),
        .mark = _mm512_set1_epi64((long long)low_bytes_mask(plan.width)),
        .order = _mm512_maskz_compress_epi8(((1u << plan.width) - 1) * EVERY_BYTE, places),
        .joined_order = order_of_joined(plan.width),
        .before = _mm512_set1_epi64((long long)values[0]),
        .may_escape = plan.width < 8 ? ALL_LANES : 0,
        .width = plan.width,
        .dense = dense,
        .varints = varints};

    return plan.predictor == PREDICT_BASE    ? put_all(coder, values, count, PREDICT_BASE)
           : plan.predictor == PREDICT_DELTA ? put_all(coder, values, count, PREDICT_DELTA)
                                             : put_all(coder, values, count, PREDICT_RISING);
}

CPU_AVX512 uint8_t *column_put_narrow_avx512(uint8_t *to, const uint64_t *values, size_t count,
                                             unsigned shift, unsigned bits)
{
    const uint64_t kept = ((1u << bits) - 1) * EVERY_BYTE;
    const __m512i shifts = _mm512_set1_epi64(shift);

    for (size_t at = 0; at < count; at += 8) {
        __m512i eight = _mm512_maskz_loadu_epi64(first_lanes(MIN(count - at, 8)), values + at);
        __m128i bytes = _mm512_cvtepi64_epi8(_mm512_srlv_epi64(eight, shifts));

        store64(to + at / 8 * bits, _pext_u64((uint64_t)_mm_cvtsi128_si64(bytes), kept));
    }
    return to + (count * bits + 7) / 8;
}
#endif
