/* Draws the gaps between picked bytes, and keeps the set of sampled live blocks. */
#include "config.h"

#include "preload/malloc/sample.h"

#include <time.h>

THREAD_LOCAL uint64_t sample_countdown;
_Atomic uint16_t sample_filter[SAMPLE_FILTER_SIZE];

bool sample_gaps_may_be_stale;

static THREAD_LOCAL uint64_t random_state, gap_interval;

static uint64_t next_random(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15u;

    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93u;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u;
    return bits ^ bits >> 32;
}

/* The natural logarithm of a positive integer, without bringing libm into the program. */
static double logarithm(uint64_t number)
{
    int power = 63 - __builtin_clzll(number);
    double mantissa = (double)number / (double)((uint64_t)1 << power);
    double z = (mantissa - 1) / (mantissa + 1), sum = 0;

    for (int odd = 21; odd > 0; odd -= 2)
        sum = sum * z * z + 1.0 / odd;
    return 2 * z * sum + power * 0.6931471805599453;
}

/* Exponential gaps have no memory, so a block of n bytes is picked with chance 1 - exp(-n/mean). */
static uint64_t draw_gap(void)
{
    double gap = (logarithm((uint64_t)1 << 53) - logarithm((next_random() >> 11) + 1)) *
                 (double)runtime.options.sample;

    return (gap > 0 ? (uint64_t)gap : 0) + 1;
}

/* Otherwise all children of a process would pick the same blocks. */
void sample_after_fork(void)
{
    sample_countdown = 0;
}

bool sample_picks(size_t size)
{
    if (!sample_countdown || gap_interval != runtime.options.sample) {
        struct timespec now;

        gap_interval = runtime.options.sample;
        clock_gettime(CLOCK_MONOTONIC, &now);
        random_state = hash_bytes((uintptr_t)&random_state, &now, sizeof now);
        sample_countdown = draw_gap();
    }
    if (sample_skips(size))
        return false;
    sample_countdown = draw_gap();
    return true;
}

/* Tiers of buckets, each four times the last. A block goes in the first that has room for it, so
 * nothing ever moves and no lock is needed. */
#define TIERS 10
#define BUCKET_SLOTS 8

static _Atomic uintptr_t *_Atomic tiers[TIERS];

static size_t tier_buckets(unsigned tier)
{
    return (size_t)256 << 2 * tier;
}

static _Atomic uintptr_t *bucket_of(unsigned tier, const void *block)
{
    uint64_t hash = ((uint64_t)(uintptr_t)block >> 4) * 0x9e3779b97f4a7c15u;

    return tiers[tier] + (size_t)(hash >> 32) % tier_buckets(tier) * BUCKET_SLOTS;
}

static bool add_tier(unsigned tier)
{
    size_t size = tier_buckets(tier) * BUCKET_SLOTS * sizeof(uintptr_t);
    _Atomic uintptr_t *slots = runtime_pages(size), *none = NULL;

    if (slots && !atomic_compare_exchange_strong(&tiers[tier], &none, slots))
        runtime_free_pages((void *)slots, size);
    return tiers[tier];
}

static bool swap_in_bucket(_Atomic uintptr_t *bucket, uintptr_t from, uintptr_t to)
{
    for (size_t i = 0; i < BUCKET_SLOTS; i++) {
        uintptr_t expected = from;

        if (bucket[i] == from && atomic_compare_exchange_strong(&bucket[i], &expected, to))
            return true;
    }
    return false;
}

/* A count that reaches its limit stays there, which costs only time. */
static void count_in_filter(const void *block, int change)
{
    _Atomic uint16_t *count = sample_filter_of(block);

    for (uint16_t seen = *count; seen != UINT16_MAX;)
        if (atomic_compare_exchange_weak(count, &seen, (uint16_t)(seen + change)))
            break;
}

void sample_start_again(void)
{
    static uint64_t last_interval;

    if (!runtime.options.sample)
        return;
    sample_gaps_may_be_stale |= last_interval && last_interval != runtime.options.sample;
    last_interval = runtime.options.sample;
    for (unsigned tier = 0; tier < TIERS && tiers[tier]; tier++)
        memset((void *)tiers[tier], 0, tier_buckets(tier) * BUCKET_SLOTS * sizeof(uintptr_t));
    memset((void *)sample_filter, 0, sizeof sample_filter);
}

bool sample_add(const void *block)
{
    for (unsigned tier = 0; tier < TIERS && (tiers[tier] || add_tier(tier)); tier++)
        if (swap_in_bucket(bucket_of(tier, block), 0, (uintptr_t)block)) {
            count_in_filter(block, 1);
            return true;
        }
    return false;
}

bool sample_remove(const void *block)
{
    for (unsigned tier = 0; tier < TIERS && tiers[tier] && sample_may_have(block); tier++)
        if (swap_in_bucket(bucket_of(tier, block), (uintptr_t)block, 0)) {
            count_in_filter(block, -1);
            return true;
        }
    return false;
}
