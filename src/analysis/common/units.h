/* Figures as people read them. */
#ifndef ANALYSIS_COMMON_UNITS_H
#define ANALYSIS_COMMON_UNITS_H

#include <stdbool.h>

#include "base/bytes.h"

enum unit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_COUNT_CHANGE, /* these three are signed */
    UNIT_BYTES_CHANGE,
    UNIT_TIME_CHANGE,
    UNIT_TIME,    /* nanoseconds */
    UNIT_ADDRESS, /* a string in JSON */
    UNIT_SHARE    /* millionths; a fraction in JSON */
};

struct words {
    char text[40];
};

static inline bool unit_is_signed(enum unit unit)
{
    return unit >= UNIT_COUNT_CHANGE && unit <= UNIT_TIME_CHANGE;
}

/* A part of a sentence. */
struct phrase {
    char text[200];
};

/* 1,024 or 1.0 KiB. The macros' texts last to the end of the statement. */
struct words words_for(enum unit unit, uint64_t value);
#define COUNT(value) (words_for(UNIT_COUNT, value).text)
#define BYTES(value) (words_for(UNIT_BYTES, value).text)
#define TIME(value) (words_for(UNIT_TIME, value).text)
#define SHARE(part, whole) (words_for(UNIT_SHARE, share_of(part, whole)).text)
#define PLURAL(count) ((count) == 1 ? "" : "s")

static inline uint64_t share_of(uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)MIN(1e6 * (double)part / (double)whole + 0.5, 1e18) : 0;
}

#endif
