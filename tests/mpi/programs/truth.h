/* Records events that carry the machine's true time, whatever node.c makes of the clocks. */
#ifndef TRUTH_H
#define TRUTH_H

#include <dlfcn.h>
#include <litl.h>
#include <litl_write.h>
#include <time.h>

/* timeline.py knows these numbers. */
enum what { BRACKET, MARK, SEND, RECEIVE };

static litl_write_trace_t *coded_trace;

static inline int64_t true_time(void)
{
    static int (*real_clock)(clockid_t, struct timespec *);
    struct timespec now;

    if (!real_clock)
        real_clock = dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), "clock_gettime");
    real_clock(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline void record_one(enum what what, int message)
{
    int64_t now = true_time();

    if (coded_trace)
        litl_write_probe_reg_3(coded_trace, 1, what, message, now);
    else
        LITL_EVENT("step", LITL_INT("what", what), LITL_INT("message", message),
                   LITL_INT("truth", now));
}

/* The event happened between the true time that it carries and that of its bracket. */
static inline void record(enum what what, int message)
{
    record_one(what, message);
    record_one(BRACKET, message);
}

#endif
