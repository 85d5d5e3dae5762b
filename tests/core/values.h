/* Runs of 64-bit values in the shapes that the column coder tells apart. */
#ifndef CORE_VALUES_H
#define CORE_VALUES_H

#include "support.h"

enum shape {
    CONSTANT,
    COUNTING,
    FALLING,
    SMALL,
    POINTERS,
    OUTLIERS,
    EXTREMES,
    ANY_WIDTH,
    NOISE,
    SHAPES
};

static inline uint64_t shaped_value(enum shape shape, uint64_t index, uint64_t *seed)
{
    static const uint64_t extremes[] = {0,
                                        1,
                                        UINT64_MAX,
                                        INT64_MAX,
                                        (uint64_t)INT64_MIN,
                                        UINT32_MAX,
                                        (uint64_t)1 << 32,
                                        (uint64_t)1 << 56};
    uint64_t word = random_word(seed);

    switch (shape) {
    case CONSTANT:
        return 0xfeedfacecafe;
    case COUNTING:
        return UINT64_MAX - 500 + index;
    case FALLING:
        return 4000 - 24 * index;
    case SMALL:
        return word % 4096;
    case POINTERS:
        return 0x7f3a00000000 + (word & 0xfff0);
    case OUTLIERS:
        return word % 97 ? word % 200 : word;
    case EXTREMES:
        return extremes[word % COUNT_OF(extremes)];
    case ANY_WIDTH:
        return word >> random_below(seed, 64);
    default:
        return word;
    }
}

#endif
