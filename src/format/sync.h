/* Measurements of a node's clock against rank 0's, and the line through them. */
#ifndef FORMAT_SYNC_H
#define FORMAT_SYNC_H

#include "format/layout.h"

/* Where a drift has not been measured, two clocks are taken to differ by no more than this. */
#define SYNC_MAX_DRIFT 250e-6

/* When this node's clock read `local`, the other read `reference`, give or take `error`. */
struct sync_point {
    int64_t local, reference;
    uint64_t error;
};

struct sync {
    uint64_t job;              /* the same for all ranks of one run, or 0 */
    uint64_t reference;        /* rank 0's node, from sync_node */
    int64_t reference_wall;    /* its CLOCK_REALTIME less its CLOCK_MONOTONIC_RAW */
    uint32_t reference_rank;   /* stands in for rank 0, if that took no part */
    uint32_t rank, world_size; /* MPI's own, unless the size is 0 */
    uint32_t count;            /* of points; with none, only those two are valid */
    struct sync_point points[2];
};

/* Fixed, so that a later measurement can replace an earlier one in a closed file. */
#define SYNC_SIZE 96

void sync_encode(uint8_t bytes[SYNC_SIZE], const struct sync *sync);
void sync_decode(const uint8_t bytes[SYNC_SIZE], struct sync *sync);

/* A reading of a timing method's clock, as `local`, against CLOCK_MONOTONIC_RAW. */
#define SYNC_PAIR_SIZE 32
enum sync_clock { SYNC_MONOTONIC = 1, SYNC_REALTIME = 2 };

void sync_encode_pair(uint8_t bytes[SYNC_PAIR_SIZE], enum sync_clock clock,
                      const struct sync_point *pair);

/* Keeps in `pairs` the earliest and the latest reading of the clock that was read last, and that
 * clock as its `reference`. */
void sync_add_pair(struct sync *pairs, const uint8_t *bytes, size_t size);
void sync_add_point(struct sync *pairs, const struct sync_point *pair);

/* The same for all processes that share CLOCK_MONOTONIC_RAW. `boot` is from counter_boot. */
uint64_t sync_node(const char *host, uint64_t boot);

/* A zeroed one changes no time. */
struct sync_line {
    int64_t anchor, offset;
    double drift;
    int64_t first, last; /* the error holds between these local times */
    double error, doubt; /* outside them it grows by `doubt` each nanosecond */
};

struct sync_line sync_fit(const struct sync *sync);

/* The line that does what `first` and then `second` do. */
struct sync_line sync_join(const struct sync_line *first, const struct sync_line *second);

/* Wraps instead of overflowing, since a file may hold any time. */
static inline int64_t time_between(int64_t from, int64_t to)
{
    return (int64_t)((uint64_t)to - (uint64_t)from);
}

/* Never puts a later time before an earlier one. */
static inline int64_t sync_time(const struct sync_line *line, int64_t local)
{
    int64_t gain = (int64_t)((double)time_between(line->anchor, local) * line->drift);

    return (int64_t)((uint64_t)local + (uint64_t)line->offset + (uint64_t)gain);
}

uint64_t sync_error(const struct sync_line *line, int64_t local);

#endif
