/* Decodes columns four values at a time. */
#include "base/cpu.h"
#include "format/column.h"

#if CPU_X86_64
#include <immintrin.h>

#define LANES 4
#define TARGET CPU_TUNED

typedef uint64_t lanes __attribute__((vector_size(8 * LANES)));

struct gather {
    __m256i bytes;
    size_t half; /* bytes cannot cross between the halves of a vector, so each has its own load */
};

TARGET ALWAYS_INLINE struct gather make_gather(unsigned width)
{
    const uint64_t first = 0x0706050403020100 | ~low_bytes_mask(width);
    const uint64_t second = first + (0x0101010101010101 * width & low_bytes_mask(width));

    return (struct gather){(__m256i)(lanes){first, second, first, second}, (size_t)2 * width};
}

TARGET ALWAYS_INLINE lanes gather(const struct gather *places, const uint8_t *from)
{
    __m256i bytes = _mm256_castsi128_si256(_mm_loadu_si128((const void *)from));

    bytes = _mm256_inserti128_si256(bytes, _mm_loadu_si128((const void *)(from + places->half)), 1);
    return (lanes)_mm256_shuffle_epi8(bytes, places->bytes);
}

TARGET ALWAYS_INLINE unsigned equal_lanes(lanes a, lanes b)
{
    return (unsigned)_mm256_movemask_pd((__m256d)(a == b));
}

TARGET ALWAYS_INLINE lanes set_lane(lanes values, unsigned lane, uint64_t value)
{
    return (lanes)_mm256_blendv_epi8((__m256i)values, _mm256_set1_epi64x((long long)value),
                                     (__m256i)((lanes){0, 1, 2, 3} == lane));
}

TARGET ALWAYS_INLINE lanes last_lane(lanes values)
{
    return (lanes)_mm256_permute4x64_epi64((__m256i)values, 0xff);
}

TARGET ALWAYS_INLINE lanes running_sums(lanes values)
{
    values += (lanes)_mm256_slli_si256((__m256i)values, 8);
    return values + (lanes)_mm256_blend_epi32(_mm256_permute4x64_epi64((__m256i)values, 0x55),
                                              _mm256_setzero_si256(), 0x0f);
}

TARGET ALWAYS_INLINE void store_apart(uint64_t *to, size_t stride, lanes values)
{
    if (stride == 1) {
        memcpy(to, &values, sizeof values);
        return;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++)
        to[i * stride] = values[i];
}

#include "format/column_vector.h"

TARGET bool column_read_avx2(struct column *column, const uint8_t *body, uint64_t *to,
                             size_t stride, size_t count)
{
    return read_vectors(column, body, to, stride, count);
}
#endif
