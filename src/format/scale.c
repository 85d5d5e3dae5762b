/* Applies a scale. */
#include "format/scale.h"

#include "base/bytes.h"

static inline uint64_t apply_rate(uint64_t ticks, uint64_t rate)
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
                         ? (uint64_t)piece->time - apply_rate(piece->tick - tick, piece->rate)
                         : (uint64_t)piece->time + apply_rate(tick - piece->tick, piece->rate));
}

void scale_convert(const struct scale *scale, uint64_t *ticks, size_t count)
{
    for (uint64_t *end = ticks + count; ticks < end;) {
        const struct scale_piece *found = find_piece(scale, *ticks), piece = *found;
        uint64_t next = found + 1 < scale->pieces + scale->count ? found[1].tick : UINT64_MAX;
        uint64_t length = next - piece.tick;

        *ticks = (uint64_t)scale_time(scale, *ticks);
#pragma GCC unroll 4
        for (ticks++; ticks < end; ticks++) {
            if (*ticks - piece.tick >= length)
                break;
            *ticks = (uint64_t)piece.time + apply_rate(*ticks - piece.tick, piece.rate);
        }
    }
}
