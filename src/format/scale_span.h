/* Applies one rate of a scale. */
#ifndef FORMAT_SCALE_SPAN_H
#define FORMAT_SCALE_SPAN_H

#include "format/scale.h"

/* The nanoseconds of so many ticks. */
static inline uint64_t scale_span(uint64_t ticks, uint64_t rate)
{
#ifdef __SIZEOF_INT128__
    return (uint64_t)(__extension__(unsigned __int128) ticks * rate >> SCALE_RATE_BITS);
#else
    uint64_t ticks_low = (uint32_t)ticks, ticks_high = ticks >> 32;
    uint64_t rate_low = (uint32_t)rate, rate_high = rate >> 32;
    uint64_t cross = ticks_high * rate_low + (ticks_low * rate_low >> 32);
    uint64_t middle = ticks_low * rate_high + (uint32_t)cross;
    uint64_t top = ticks_high * rate_high + (cross >> 32) + (middle >> 32);

    return top << (64 - SCALE_RATE_BITS) | (uint32_t)middle >> (SCALE_RATE_BITS - 32);
#endif
}

#endif
