/* Encodes clock measurements, and fits a line to them. */
#include "format/sync.h"

#include "base/bytes.h"

#define POINTS_AT 48
#define POINT_SIZE 24

static void store_point(uint8_t *to, const struct sync_point *point)
{
    store64(to, (uint64_t)point->local);
    store64(to + 8, (uint64_t)point->reference);
    store64(to + 16, point->error);
}

static struct sync_point load_point(const uint8_t *from)
{
    return (struct sync_point){(int64_t)load64(from), (int64_t)load64(from + 8), load64(from + 16)};
}

void sync_encode(uint8_t bytes[SYNC_SIZE], const struct sync *sync)
{
    memset(bytes, 0, SYNC_SIZE);
    store64(bytes, sync->job);
    store64(bytes + 8, sync->reference);
    store64(bytes + 16, (uint64_t)sync->reference_wall);
    store32(bytes + 24, sync->rank);
    store32(bytes + 28, sync->world_size);
    store32(bytes + 32, sync->count);
    store32(bytes + 36, sync->reference_rank);
    for (size_t i = 0; i < MIN(sync->count, 2); i++)
        store_point(bytes + POINTS_AT + i * POINT_SIZE, &sync->points[i]);
}

void sync_decode(const uint8_t bytes[SYNC_SIZE], struct sync *sync)
{
    *sync = (struct sync){.job = load64(bytes),
                          .reference = load64(bytes + 8),
                          .reference_wall = (int64_t)load64(bytes + 16),
                          .reference_rank = load32(bytes + 36),
                          .rank = load32(bytes + 24),
                          .world_size = load32(bytes + 28),
                          .count = MIN(load32(bytes + 32), 2)};
    for (size_t i = 0; i < sync->count; i++)
        sync->points[i] = load_point(bytes + POINTS_AT + i * POINT_SIZE);
}

void sync_encode_pair(uint8_t bytes[SYNC_PAIR_SIZE], enum sync_clock clock,
                      const struct sync_point *pair)
{
    store64(bytes, clock);
    store_point(bytes + 8, pair);
}

void sync_add_point(struct sync *pairs, const struct sync_point *pair)
{
    struct sync_point *first = &pairs->points[0], *last = &pairs->points[1];

    if (!pairs->count)
        *first = *last = *pair;
    else if (pair->reference < first->reference)
        *first = *pair;
    else if (pair->reference > last->reference)
        *last = *pair;
    pairs->count = first->reference == last->reference ? 1 : 2;
}

void sync_add_pair(struct sync *pairs, const uint8_t *bytes, size_t size)
{
    if (size < SYNC_PAIR_SIZE)
        return;
    struct sync_point pair = load_point(bytes + 8);

    if (pairs->reference != load64(bytes))
        *pairs = (struct sync){.reference = load64(bytes)};
    sync_add_point(pairs, &pair);
}

uint64_t sync_node(const char *host, uint64_t boot)
{
    return hash_bytes(boot, host, strlen(host) + 1);
}

static double magnitude(double value)
{
    return MAX(value, -value);
}

struct sync_line sync_fit(const struct sync *sync)
{
    const struct sync_point *first = &sync->points[0], *last = &sync->points[1];
    struct sync_line line = {.anchor = first->local,
                             .offset = time_between(first->local, first->reference),
                             .first = first->local,
                             .last = first->local,
                             .error = (double)first->error,
                             .doubt = SYNC_MAX_DRIFT};
    int64_t span = time_between(first->local, last->local);

    if (sync->count < 2 || span <= 0)
        return line;
    int64_t gain = time_between(line.offset, time_between(last->local, last->reference));
    double errors = (double)first->error + (double)last->error;
    double low = ((double)gain - errors) / (double)span,
           high = ((double)gain + errors) / (double)span;

    /* Measurements close together say less about the drift than is known of any crystal. */
    if (low < SYNC_MAX_DRIFT && high > -SYNC_MAX_DRIFT) {
        low = MAX(low, -SYNC_MAX_DRIFT);
        high = MIN(high, SYNC_MAX_DRIFT);
    }
    /* No drift is this large: a node slept. The bound takes what the line leaves out. */
    line.drift = MIN(MAX((low + high) / 2, -0.01), 0.01);
    line.doubt = (high - low) / 2;
    line.anchor = time_between(-(span / 2), first->local);
    line.offset = time_between(-(gain / 2), line.offset);
    line.last = last->local;
    line.error = (double)MAX(first->error, last->error) +
                 magnitude((double)gain - line.drift * (double)span) / 2;
    return line;
}

struct sync_line sync_join(const struct sync_line *first, const struct sync_line *second)
{
    bool is_fitted = first->first || first->last || first->doubt > 0; /* or a plain offset */
    struct sync_line line = is_fitted ? *first : *second;

    if (is_fitted) {
        line.offset = time_between(line.anchor, sync_time(second, sync_time(first, line.anchor)));
        line.drift += second->drift + first->drift * second->drift;
        line.error += second->error;
        line.doubt += second->doubt;
    } else {
        line.anchor = time_between(first->offset, line.anchor);
        line.offset = (int64_t)((uint64_t)line.offset + (uint64_t)first->offset);
    }
    return line;
}

uint64_t sync_error(const struct sync_line *line, int64_t local)
{
    double outside = MAX((double)line->first - (double)local, (double)local - (double)line->last);
    double error = line->error + line->doubt * MAX(outside, 0);

    return error <= 0 ? 0 : error < 1e18 ? (uint64_t)error + 1 : (uint64_t)1e18;
}
