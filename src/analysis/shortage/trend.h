/* Tells how an amount of memory has been changing, from samples at equal steps of time. */
#ifndef ANALYSIS_SHORTAGE_TREND_H
#define ANALYSIS_SHORTAGE_TREND_H

#include <stdbool.h>
#include <stdint.h>

#define TREND_STEPS 16

struct series {
    uint64_t bytes[TREND_STEPS + 1];
};

static inline uint64_t series_last(const struct series *series)
{
    return series->bytes[TREND_STEPS];
}

void series_add(struct series *sum, const struct series *part);

/* It has risen by `rise` over `span` nanoseconds. Memory that came and went again does not count.
 */
struct trend {
    enum trend_shape {
        TREND_FLAT,
        TREND_LEVELLED, /* it has stopped rising, as after a start-up */
        TREND_JUMP,     /* at the very end */
        TREND_UNEVEN,
        TREND_UNSEEN, /* at some time since the last event, by touching what it had */
        TREND_STEADY
    } shape;
    uint64_t rise, span;
    uint64_t rate;  /* in a second, on average; 0 for the first three shapes */
    uint64_t jump;  /* at the very end, after steady growth */
    uint64_t stall; /* the time at the limit after `span` */
};

static inline bool trend_is_growing(const struct trend *trend)
{
    return trend->shape > TREND_LEVELLED;
}

/* A process crawls while the kernel looks for memory, so growth that stops there is still steady.
 */
struct trend_scope {
    uint64_t span;    /* of the whole series */
    bool may_stall;   /* just before the end */
    unsigned full_at; /* the sample from which on the limit was all but reached; 0 for none */
};

struct trend trend_of(const struct series *series, struct trend_scope scope);

/* The same, where `unseen` more bytes have come in the last `quiet` nanoseconds. */
struct trend trend_with_unseen(const struct series *series, struct trend_scope scope,
                               uint64_t unseen, uint64_t quiet);

#endif
