/* The processor's counter, read against CLOCK_MONOTONIC_RAW. Safe in signal handlers. */
#ifndef BASE_COUNTER_H
#define BASE_COUNTER_H

#include "litl_probe.h"

struct clock_pair {
    uint64_t tick, width; /* the middle and the length of the reading */
    int64_t time;
};

static inline uint64_t clock_ticks(void)
{
#if LITL_HAVE_COUNTER_
    return litl_counter_();
#else
    return 0;
#endif
}

/* Returns the tightest of several readings. */
struct clock_pair counter_read_pair(unsigned tries);
#define CAREFULLY 12

/* The same for processes that share both clocks: one boot, and one time namespace. 0 if unknown. */
uint64_t counter_boot(void);

#endif
