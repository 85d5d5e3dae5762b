/* Splits records into their times and words, four at a time where the processor can. */
#include "format/transpose.h"

#include "base/cpu.h"
#include "format/record.h"

struct transposal {
    const uint8_t *records;
    size_t size, count, head_size, words, stride;
    uint64_t head, head_mask; /* the code, type and size, which follow the time */
    uint64_t last_mask;       /* the last word may be a part of one */
    uint64_t *times, *columns;
};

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

/* Returns how many records it did. Never the last, since it may read a word too many. */
CPU_TUNED ALWAYS_INLINE size_t split_fours(struct transposal job, size_t words)
{
    const __m256i head = _mm256_set1_epi64x((long long)job.head),
                  head_mask = _mm256_set1_epi64x((long long)job.head_mask),
                  last_mask = _mm256_set1_epi64x((long long)job.last_mask);
    size_t i = 0;

    for (const uint8_t *at = job.records; i + 4 < job.count; i += 4, at += 4 * job.size) {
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

CPU_TUNED static size_t split_tuned(const struct transposal *job)
{
    return job->words == 1   ? split_fours(*job, 1)
           : job->words == 2 ? split_fours(*job, 2)
                             : split_fours(*job, job->words);
}
#endif

ALWAYS_INLINE bool split_from(struct transposal job, size_t words, size_t i)
{
#pragma GCC unroll 2
    for (const uint8_t *at = job.records + i * job.size; i < job.count; i++, at += job.size) {
        if ((load64(at + RECORD_CODE) ^ job.head) & job.head_mask)
            return false;
        job.times[i] = record_time(at);
        for (size_t word = 0; word < words; word++)
            job.columns[word * job.stride + i] = load64(at + job.head_size + 8 * word) &
                                                 (word + 1 < words ? UINT64_MAX : job.last_mask);
    }
    return true;
}

bool transpose_records(const uint8_t *records, size_t size, size_t count, uint64_t *times,
                       uint64_t *columns)
{
    size_t head_size = record_head_size(records[RECORD_TYPE]), done = 0;
    struct transposal job = {.records = records,
                             .size = size,
                             .count = count,
                             .head_size = head_size,
                             .words = (size - head_size + 7) / 8,
                             .stride = transpose_stride(count),
                             .head = load64(records + RECORD_CODE),
                             .head_mask = low_bytes_mask((unsigned)(head_size - RECORD_CODE)),
                             .last_mask = low_bytes_mask((unsigned)(size - head_size + 7) % 8 + 1),
                             .times = times,
                             .columns = columns};

#if CPU_X86_64
    if (cpu_is_tuned())
        done = split_tuned(&job);
#endif
    return job.words == 1   ? split_from(job, 1, done)
           : job.words == 2 ? split_from(job, 2, done)
                            : split_from(job, job.words, done);
}
