/* Applies a scale. */
#include "format/scale.h"

#include "base/bytes.h"
#include "base/cpu.h"
#include "format/scale_span.h"

uint64_t scale_rate(uint64_t ticks, int64_t nanoseconds)
{
    double rate = ticks && nanoseconds > 0 ? (double)nanoseconds / (double)ticks : 0;

    return (uint64_t)(MIN(rate, 30000.0) * (double)((uint64_t)1 << SCALE_RATE_BITS));
}

static const struct scale_piece *find_piece(const struct scale *scale, uint64_t tick)
{
    const struct scale_piece *piece = &scale->pieces[scale->count - 1];

    while (piece > scale->pieces && piece->tick > tick)
        piece--;
    return piece;
}

int64_t scale_time(const struct scale *scale, uint64_t tick)
{
    const struct scale_piece *piece = find_piece(scale, tick);

    return (int64_t)(tick < piece->tick
                         ? (uint64_t)piece->time - scale_span(piece->tick - tick, piece->rate)
                         : (uint64_t)piece->time + scale_span(tick - piece->tick, piece->rate));
}

#if CPU_X86_64 || CPU_AARCH64
/* A piece as seen from the tick `first`, for steps of 31 bits from there. Their products have 32
 * bits a side, and add up to exactly scale_span's. */
struct close_piece {
    long long first, farthest, time, fraction, rate;
};

#if CPU_X86_64
#include <immintrin.h>

/* These convert whole vectors while all their ticks are close, and return where they stopped.
 */
CPU_TUNED static uint64_t *convert_fours(struct close_piece piece, uint64_t *ticks,
                                         const uint64_t *end)
{
    const __m256i low = _mm256_set1_epi64x(piece.rate), high = _mm256_srli_epi64(low, 32);

    for (; end - ticks >= 4; ticks += 4) {
        __m256i steps = _mm256_sub_epi64(_mm256_loadu_si256((const void *)ticks),
                                         _mm256_set1_epi64x(piece.first));

        if (_mm256_movemask_pd(_mm256_castsi256_pd(steps | (steps > piece.farthest))))
            break;
        __m256i carry = _mm256_srli_epi64(
            _mm256_add_epi64(_mm256_mul_epu32(steps, low), _mm256_set1_epi64x(piece.fraction)), 32);
        __m256i sum = _mm256_add_epi64(_mm256_mul_epu32(steps, high), carry);
        _mm256_storeu_si256((void *)ticks,
                            _mm256_add_epi64(_mm256_set1_epi64x(piece.time),
                                             _mm256_srli_epi64(sum, SCALE_RATE_BITS - 32)));
    }
    return ticks;
}

CPU_AVX512 static uint64_t *convert_eights(struct close_piece piece, uint64_t *ticks,
                                           const uint64_t *end)
{
    const __m512i low = _mm512_set1_epi64(piece.rate), high = _mm512_srli_epi64(low, 32);

    for (; end - ticks >= 8; ticks += 8) {
        __m512i steps = _mm512_sub_epi64(_mm512_loadu_si512(ticks), _mm512_set1_epi64(piece.first));

        if (_mm512_cmpgt_epu64_mask(steps, _mm512_set1_epi64(piece.farthest)))
            break;
        __m512i carry = _mm512_srli_epi64(
            _mm512_add_epi64(_mm512_mul_epu32(steps, low), _mm512_set1_epi64(piece.fraction)), 32);
        __m512i sum = _mm512_add_epi64(_mm512_mul_epu32(steps, high), carry);
        _mm512_storeu_si512(ticks, _mm512_add_epi64(_mm512_set1_epi64(piece.time),
                                                    _mm512_srli_epi64(sum, SCALE_RATE_BITS - 32)));
    }
    return ticks;
}

static uint64_t *convert_vectors(struct close_piece piece, uint64_t *ticks, const uint64_t *end)
{
    return cpu_has_avx512() ? convert_eights(piece, ticks, end) : convert_fours(piece, ticks, end);
}
#else
#include <arm_neon.h>

static uint64_t *convert_vectors(struct close_piece piece, uint64_t *ticks, const uint64_t *end)
{
    const uint64x2_t first = vdupq_n_u64((uint64_t)piece.first),
                     farthest = vdupq_n_u64((uint64_t)piece.farthest),
                     time = vdupq_n_u64((uint64_t)piece.time),
                     fraction = vdupq_n_u64((uint64_t)piece.fraction);
    const uint32_t low = (uint32_t)piece.rate, high = (uint32_t)((uint64_t)piece.rate >> 32);

    for (; end - ticks >= 8; ticks += 8) {
        uint64x2_t steps[4], too_far = vdupq_n_u64(0);

#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            steps[i] = vld1q_u64(ticks + 2 * i) - first;
            too_far |= vcgtq_u64(steps[i], farthest);
        }
        if (vmaxvq_u32(vreinterpretq_u32_u64(too_far)))
            break;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint32x2_t step = vmovn_u64(steps[i]);
            uint64x2_t sum =
                vsraq_n_u64(vmull_n_u32(step, high), vmull_n_u32(step, low) + fraction, 32);

            vst1q_u64(ticks + 2 * i, time + vshrq_n_u64(sum, SCALE_RATE_BITS - 32));
        }
    }
    return ticks;
}
#endif

static uint64_t *convert_close(const struct scale_piece *piece, uint64_t length, uint64_t *ticks,
                               const uint64_t *end)
{
    uint64_t into = *ticks - piece->tick;

    if (into >= length || !cpu_is_tuned())
        return ticks;
    struct close_piece close = {
        .first = (long long)*ticks,
        .farthest = (long long)MIN(length - into - 1, INT32_MAX),
        .time = (long long)((uint64_t)piece->time + scale_span(into, piece->rate)),
        .fraction = (long long)(into * piece->rate & (((uint64_t)1 << SCALE_RATE_BITS) - 1)),
        .rate = (long long)piece->rate};
    return convert_vectors(close, ticks, end);
}
#endif

void scale_convert(const struct scale *scale, uint64_t *ticks, size_t count)
{
    for (uint64_t *end = ticks + count; ticks < end;) {
        const struct scale_piece *found = find_piece(scale, *ticks), piece = *found;
        uint64_t next = found + 1 < scale->pieces + scale->count ? found[1].tick : UINT64_MAX;
        uint64_t length = next - piece.tick, *start = ticks;

#if CPU_X86_64 || CPU_AARCH64
        ticks = convert_close(&piece, length, ticks, end);
#endif
        if (ticks == start) {
            *ticks = (uint64_t)scale_time(scale, *ticks);
            ticks++;
        }
#pragma GCC unroll 4
        for (; ticks < end; ticks++) {
            if (*ticks - piece.tick >= length)
                break;
            *ticks = (uint64_t)piece.time + scale_span(*ticks - piece.tick, piece.rate);
        }
    }
}
