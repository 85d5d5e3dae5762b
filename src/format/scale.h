/* Turns counter ticks into nanoseconds, by straight pieces that all threads of a trace share. */
#ifndef FORMAT_SCALE_H
#define FORMAT_SCALE_H

#include <stddef.h>
#include <stdint.h>

#define SCALE_PIECES 48
#define SCALE_RATE_BITS 48

/* Holds from `tick` to the next piece. The first and the last also extend outwards. */
struct scale_piece {
    uint64_t tick;
    int64_t time;
    uint64_t rate; /* nanoseconds per tick, with SCALE_RATE_BITS bits of fraction */
};

struct scale {
    uint64_t count;
    struct scale_piece pieces[SCALE_PIECES];
};

int64_t scale_time(const struct scale *scale, uint64_t tick);

/* Converts in place. */
void scale_convert(const struct scale *scale, uint64_t *ticks, size_t count);

uint64_t scale_rate(uint64_t ticks, int64_t nanoseconds);

#endif
