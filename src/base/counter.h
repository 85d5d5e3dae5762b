/* The processor's counter, read against CLOCK_MONOTONIC_RAW. Safe in signal handlers. */
#ifndef BASE_COUNTER_H
#define BASE_COUNTER_H

#include <time.h>

#include "litl_probe.h"

#ifndef CLOCK_MONOTONIC_RAW
#define CLOCK_MONOTONIC_RAW CLOCK_MONOTONIC
#endif

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The scale of the default timing method. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC_RAW);
}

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
