/* Splits records into their times and words, several at a time where the processor can. */
#include "format/transpose.h"

#include "base/cpu.h"
#include "format/record.h"

/* Gives the commonest numbers of words a copy of the code each. */
#define SPLIT(function, job, from, to)                   \
    ((job)->words == 1   ? function(*(job), 1, from, to) \
     : (job)->words == 2 ? function(*(job), 2, from, to) \
                         : function(*(job), (job)->words, from, to))

#if CPU_X86_64
#include <immintrin.h>

struct two_columns {
    __m256i first, second;
};

/* Reads two words from each of four records. */
CPU_TUNED ALWAYS_INLINE struct two_columns load_four(const uint8_t *at, size_t size)
{
    __m256i even = _mm256_loadu2_m128i((const void *)(at + 2 * size), (const void *)at);
    __m256i odd = _mm256_loadu2_m128i((const void *)(at + 3 * size), (const void *)(at + size));

    return (struct two_columns){_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd)};
}

CPU_TUNED ALWAYS_INLINE size_t split_fours(struct transposal job, size_t words, size_t i,
                                           size_t end)
{
    const __m256i head = _mm256_set1_epi64x((long long)job.head),
                  head_mask = _mm256_set1_epi64x((long long)job.head_mask),
                  last_mask = _mm256_set1_epi64x((long long)job.last_mask);

    for (const uint8_t *at = job.records + i * job.size; i + 4 <= end; i += 4, at += 4 * job.size) {
        struct two_columns got = load_four(at, job.size);

        if (!_mm256_testz_si256(got.second ^ head, head_mask))
            break;
        _mm256_storeu_si256((void *)(job.times + i), got.first);
        for (size_t word = 0; word < words; word += 2) {
            uint64_t *to = job.columns + word * job.stride + i;

            got = load_four(at + job.head_size + 8 * word, job.size);
            if (word + 1 == words)
                got.first &= last_mask;
            if (word + 2 == words)
                got.second &= last_mask;
            _mm256_storeu_si256((void *)to, got.first);
            if (word + 1 < words)
                _mm256_storeu_si256((void *)(to + job.stride), got.second);
        }
    }
    return i;
}

CPU_TUNED static size_t split_avx2(const struct transposal *job, size_t from, size_t to)
{
    return SPLIT(split_fours, job, from, to);
}

struct two_wide_columns {
    __m512i first, second;
};

/* Reads two words from each of four records, which are `gap` bytes apart. */
CPU_AVX512 ALWAYS_INLINE __m512i load_pairs(const uint8_t *at, size_t gap)
{
    __m512i pairs = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)at));

#pragma GCC unroll 3
    for (unsigned i = 1; i < 4; i++)
        pairs = _mm512_mask_broadcast_i32x4(pairs, (__mmask16)(0xf << 4 * i),
                                            _mm_loadu_si128((const void *)(at + i * gap)));
    return pairs;
}

CPU_AVX512 ALWAYS_INLINE struct two_wide_columns load_eight(const uint8_t *at, size_t size)
{
    __m512i even = load_pairs(at, 2 * size), odd = load_pairs(at + size, 2 * size);

    return (struct two_wide_columns){_mm512_unpacklo_epi64(even, odd),
                                     _mm512_unpackhi_epi64(even, odd)};
}

CPU_AVX512 ALWAYS_INLINE size_t split_eights(struct transposal job, size_t words, size_t i,
                                             size_t end)
{
    const __m512i head = _mm512_set1_epi64((long long)job.head),
                  head_mask = _mm512_set1_epi64((long long)job.head_mask),
                  last_mask = _mm512_set1_epi64((long long)job.last_mask);

    for (const uint8_t *at = job.records + i * job.size; i + 8 <= end; i += 8, at += 8 * job.size) {
        struct two_wide_columns got = load_eight(at, job.size);

        if (_mm512_test_epi64_mask(got.second ^ head, head_mask))
            break;
        _mm512_storeu_si512(job.times + i, got.first);
        for (size_t word = 0; word < words; word += 2) {
            uint64_t *to = job.columns + word * job.stride + i;

            got = load_eight(at + job.head_size + 8 * word, job.size);
            if (word + 1 == words)
                got.first &= last_mask;
            if (word + 2 == words)
                got.second &= last_mask;
            _mm512_storeu_si512(to, got.first);
            if (word + 1 < words)
                _mm512_storeu_si512(to + job.stride, got.second);
        }
    }
    return i;
}

CPU_AVX512 static size_t split_avx512(const struct transposal *job, size_t from, size_t to)
{
    return SPLIT(split_eights, job, from, to);
}

/* Returns the number of the record that it stopped at. */
static size_t split_tuned(const struct transposal *job, size_t from, size_t to)
{
    return cpu_has_avx512() ? split_avx512(job, from, to) : split_avx2(job, from, to);
}
#elif CPU_AARCH64
#include <arm_neon.h>

/* Reads two words from each of two records. */
ALWAYS_INLINE uint64x2x2_t load_two(const uint8_t *at, size_t size)
{
    uint64x2_t even = vreinterpretq_u64_u8(vld1q_u8(at)),
               odd = vreinterpretq_u64_u8(vld1q_u8(at + size));

    return (uint64x2x2_t){{vzip1q_u64(even, odd), vzip2q_u64(even, odd)}};
}

/* A test of a vector is slow here, so it looks for an unlike record only at the end. */
ALWAYS_INLINE size_t split_twos(struct transposal job, size_t words, size_t from, size_t end)
{
    const uint64x2_t head = vdupq_n_u64(job.head), last_mask = vdupq_n_u64(job.last_mask);
    uint64x2_t different = vdupq_n_u64(0);
    size_t i = from;

#pragma GCC unroll 2
    for (const uint8_t *at = job.records + i * job.size; i + 2 <= end; i += 2, at += 2 * job.size) {
        uint64x2x2_t got = load_two(at, job.size);

        different |= got.val[1] ^ head;
        vst1q_u64(job.times + i, got.val[0]);
        for (size_t word = 0; word < words; word += 2) {
            uint64_t *to = job.columns + word * job.stride + i;

            got = load_two(at + job.head_size + 8 * word, job.size);
            if (word + 2 >= words)
                got.val[words - 1 - word] &= last_mask;
            vst1q_u64(to, got.val[0]);
            if (word + 1 < words)
                vst1q_u64(to + job.stride, got.val[1]);
        }
    }
    return (different[0] | different[1]) & job.head_mask ? from : i;
}

static size_t split_tuned(const struct transposal *job, size_t from, size_t to)
{
    return SPLIT(split_twos, job, from, to);
}
#endif

ALWAYS_INLINE bool split_each(struct transposal job, size_t words, size_t i, size_t end)
{
#pragma GCC unroll 2
    for (const uint8_t *at = job.records + i * job.size; i < end; i++, at += job.size) {
        if ((load64(at + RECORD_CODE) ^ job.head) & job.head_mask)
            return false;
        job.times[i] = record_time(at);
        for (size_t word = 0; word < words; word++)
            job.columns[word * job.stride + i] = load64(at + job.head_size + 8 * word) &
                                                 (word + 1 < words ? UINT64_MAX : job.last_mask);
    }
    return true;
}

struct transposal transpose_plan(const uint8_t *records, size_t size, size_t head_size,
                                 size_t count, uint64_t *times, uint64_t *columns)
{
    return (struct transposal){.records = records,
                               .size = size,
                               .count = count,
                               .head_size = head_size,
                               .words = (size - head_size + 7) / 8,
                               .stride = transpose_stride(count),
                               .head = load64(records + RECORD_CODE),
                               .head_mask = low_bytes_mask((unsigned)(head_size - RECORD_CODE)),
                               .last_mask =
                                   low_bytes_mask((unsigned)(size - head_size + 7) % 8 + 1),
                               .times = times,
                               .columns = columns};
}

bool transpose_records(const struct transposal *job, size_t from, size_t to)
{
#if CPU_X86_64 || CPU_AARCH64
    /* Never the last record, since vectors may read a word too many. */
    if (cpu_is_tuned())
        from = split_tuned(job, from, MIN(to, job->count - 1));
#endif
    return SPLIT(split_each, job, from, to);
}
