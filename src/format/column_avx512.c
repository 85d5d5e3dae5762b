/* Decodes columns eight values at a time. */
#include "base/cpu.h"
#include "format/column.h"

#if CPU_X86_64
#include <immintrin.h>

#define LANES 8
#define TARGET CPU_AVX512

typedef uint64_t lanes __attribute__((vector_size(8 * LANES)));

struct gather {
    __m512i sources;
    __mmask64 kept;
    __mmask16 loaded; /* a whole vector would reach past COLUMN_SLACK */
};

TARGET ALWAYS_INLINE struct gather make_gather(unsigned width)
{
    const uint64_t each_byte = 0x0101010101010101;

    return (struct gather){
        (__m512i)((lanes){0, 1, 2, 3, 4, 5, 6, 7} * (each_byte * width) + 0x0706050403020100),
        each_byte * ((1u << width) - 1), (__mmask16)((1u << 2 * width) - 1)};
}

TARGET ALWAYS_INLINE lanes gather(const struct gather *places, const uint8_t *from)
{
    return (lanes)_mm512_maskz_permutexvar_epi8(places->kept, places->sources,
                                                _mm512_maskz_loadu_epi32(places->loaded, from));
}

TARGET ALWAYS_INLINE unsigned equal_lanes(lanes a, lanes b)
{
    __mmask8 equal = _mm512_cmpeq_epu64_mask((__m512i)a, (__m512i)b);

    /* GCC 12 may spill a mask that it has widened as one byte, and read it back as four. */
    __asm__("" : "+k"(equal));
    return equal;
}

TARGET ALWAYS_INLINE lanes set_lane(lanes values, unsigned lane, uint64_t value)
{
    return (lanes)_mm512_mask_set1_epi64((__m512i)values, (__mmask8)(1u << lane), (long long)value);
}

TARGET ALWAYS_INLINE lanes last_lane(lanes values)
{
    return (lanes)_mm512_permutexvar_epi64(_mm512_set1_epi64(LANES - 1), (__m512i)values);
}

TARGET ALWAYS_INLINE lanes running_sums(lanes values)
{
    const __m512i zero = _mm512_setzero_si512();

    values += (lanes)_mm512_alignr_epi64((__m512i)values, zero, LANES - 1);
    values += (lanes)_mm512_alignr_epi64((__m512i)values, zero, LANES - 2);
    return values + (lanes)_mm512_alignr_epi64((__m512i)values, zero, LANES - 4);
}

TARGET ALWAYS_INLINE void store_some(uint64_t *to, __mmask8 mask, lanes sources, lanes values)
{
    _mm512_mask_storeu_epi64(to, mask, _mm512_permutexvar_epi64((__m512i)sources, (__m512i)values));
}

/* The scatter instruction is slower than either way here. */
TARGET ALWAYS_INLINE void store_apart(uint64_t *to, size_t stride, lanes values)
{
    if (stride == 1) {
        memcpy(to, &values, sizeof values);
    } else if (stride == 2) {
        store_some(to, 0x55, (lanes){0, 0, 1, 1, 2, 2, 3, 3}, values);
        store_some(to + LANES, 0x55, (lanes){4, 4, 5, 5, 6, 6, 7, 7}, values);
    } else if (stride == 3) {
        store_some(to, 0x49, (lanes){0, 0, 0, 1, 1, 1, 2, 2}, values);
        store_some(to + LANES, 0x92, (lanes){2, 3, 3, 3, 4, 4, 4, 5}, values);
        store_some(to + LANES + LANES, 0x24, (lanes){5, 5, 6, 6, 6, 7, 7, 7}, values);
    } else {
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++)
            to[i * stride] = values[i];
    }
}

#include "format/column_vector.h"

TARGET bool column_read_avx512(struct column *column, const uint8_t *body, uint64_t *to,
                               size_t stride, size_t count)
{
    return read_vectors(column, body, to, stride, count);
}
#endif
