/* Sampling by bytes: each byte allocated is picked with the same small chance, and a block is
 * recorded if any of its bytes is. All of it is free of locks. */
#ifndef PRELOAD_MALLOC_SAMPLE_H
#define PRELOAD_MALLOC_SAMPLE_H

#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

/* Bytes to go before the next picked one. It stays 0 unless sampling is on. */
extern THREAD_LOCAL uint64_t sample_countdown;

/* How many sampled live blocks each class of addresses has. Most frees look no further. */
#define SAMPLE_FILTER_SIZE 8192
extern _Atomic uint16_t sample_filter[SAMPLE_FILTER_SIZE];

ALWAYS_INLINE _Atomic uint16_t *sample_filter_of(const void *block)
{
    return &sample_filter[((uintptr_t)block >> 4) % SAMPLE_FILTER_SIZE];
}

/* The quick test: true if the allocation is certainly not picked. */
ALWAYS_INLINE bool sample_skips(size_t size)
{
    if (size >= sample_countdown)
        return false;
    sample_countdown -= size;
    return true;
}

/* Relaxed: whoever frees a block has synchronised with the thread that allocated it. */
ALWAYS_INLINE bool sample_may_have(const void *block)
{
    return atomic_load_explicit(sample_filter_of(block), memory_order_relaxed);
}

/* The full test. */
bool sample_picks(size_t size);

void sample_after_fork(void);

/* For each attachment. If the interval has changed, threads may still count down gaps of the old
 * one, and then only the full test is right. */
void sample_start_again(void);
extern bool sample_gaps_may_be_stale;

/* The set of sampled live blocks. The first fails when out of memory, the second if it is absent.
 */
bool sample_add(const void *block);
bool sample_remove(const void *block);

#pragma GCC visibility pop

#endif
