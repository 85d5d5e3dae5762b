/* Works on the floor of a series: at each time, the least that is held from then on. That takes out
 * the buffers of each time step, whichever of them the samples happen to meet. */
#include "config.h"

#include "analysis/shortage/trend.h"

#include "base/bytes.h"

#define LAST_STEPS 2 /* "the very end" */
#define PARTS 4
#define RISE_MIN ((uint64_t)64 << 10)

void series_add(struct series *sum, const struct series *part)
{
    for (size_t i = 0; i <= TREND_STEPS; i++)
        sum->bytes[i] += part->bytes[i];
}

static bool matters(uint64_t rise, uint64_t level)
{
    return rise >= MAX(RISE_MIN, level / 1000);
}

static struct trend rising(enum trend_shape shape, uint64_t rise, uint64_t span)
{
    double rate = shape > TREND_JUMP && span ? 1e9 * (double)rise / (double)span : 0;

    return (struct trend){shape, rise, span, .rate = (uint64_t)MIN(rate, 1e18)};
}

/* Each quarter of the stretch has between a tenth and a half of its rise. */
static bool is_steady(const uint64_t *floor, size_t steps)
{
    uint64_t rise = floor[steps] - floor[0];

    for (size_t i = 0; i < steps; i += steps / PARTS) {
        uint64_t part = floor[i + steps / PARTS] - floor[i];

        if (part < rise / 10 || part > rise / 2)
            return false;
    }
    return matters(rise, floor[steps]);
}

/* The longest steady stretch that ends at this sample, in steps; 0 if there is none. */
static size_t steady_steps(const uint64_t *floor, size_t end)
{
    for (size_t steps = end / PARTS * PARTS; steps; steps -= PARTS)
        if (is_steady(floor + end - steps, steps))
            return steps;
    return 0;
}

/* A sawtooth that is caught on its way up rises as a leak does, but to no new height. */
static bool is_new_height(const struct series *series, size_t from, size_t end, uint64_t rise)
{
    for (size_t i = 0; i < from; i++)
        if (series->bytes[i] > series->bytes[end] - rise / 4)
            return false;
    return true;
}

struct trend trend_of(const struct series *series, struct trend_scope scope)
{
    enum { END = TREND_STEPS, EARLY_END = END - LAST_STEPS, LAST_PART = END - END / PARTS };
    uint64_t floor[END + 1], step = scope.span / END;

    floor[END] = series->bytes[END];
    for (size_t i = END; i-- > 0;)
        floor[i] = MIN(series->bytes[i], floor[i + 1]);
    uint64_t rise = floor[END] - floor[0], late = floor[END] - floor[EARLY_END];
    bool is_late_new = matters(late, floor[END]) && is_new_height(series, EARLY_END + 1, END, late);

    for (size_t end = END; end >= EARLY_END; end -= LAST_STEPS) {
        size_t steps = end == END || late || scope.may_stall ? steady_steps(floor, end) : 0;
        uint64_t part = floor[end] - floor[end - steps];

        if (!steps || !is_new_height(series, end - steps, end, part))
            continue;
        struct trend trend = rising(TREND_STEADY, part, steps * step);
        uint64_t usual = part / steps * LAST_STEPS;
        if (end < END && is_late_new && late > 2 * usual)
            trend.jump = late - usual;
        return trend;
    }
    for (size_t end = scope.full_at; end && end + 1 >= scope.full_at; end--) {
        size_t steps = steady_steps(floor, end);
        struct trend trend = rising(TREND_STEADY, floor[end] - floor[end - steps], steps * step);

        trend.stall = (END - scope.full_at) * step;
        if (steps && is_new_height(series, end - steps, end, trend.rise))
            return trend;
    }
    if (is_late_new && late >= rise / 2)
        return floor[END] - floor[END - 1] >= late - late / 8
                   ? rising(TREND_JUMP, floor[END] - floor[END - 1], step)
                   : rising(TREND_JUMP, late, LAST_STEPS * step);
    size_t end = is_late_new ? END : EARLY_END, start = 0;
    rise = floor[end] - floor[0];
    while (start < end && floor[start + 1] - floor[0] <= rise / 16)
        start++;
    if (!matters(rise, floor[end]) || !is_new_height(series, start, end, rise))
        return (struct trend){TREND_FLAT};
    if (scope.full_at && floor[scope.full_at] - floor[0] >= rise / 2) {
        struct trend trend =
            rising(TREND_UNEVEN, floor[scope.full_at] - floor[0], scope.full_at * step);

        trend.stall = (END - scope.full_at) * step;
        return trend;
    }
    return rising(floor[end] - floor[LAST_PART] < rise / 16 ? TREND_LEVELLED : TREND_UNEVEN, rise,
                  scope.span);
}

struct trend trend_with_unseen(const struct series *series, struct trend_scope scope,
                               uint64_t unseen, uint64_t quiet)
{
    struct series whole = *series;

    if (quiet <= scope.span / TREND_STEPS * LAST_STEPS) {
        whole.bytes[TREND_STEPS] += unseen;
        return trend_of(&whole, scope);
    }
    struct trend seen = trend_of(series, scope);
    /* Any program touches a little more after its last reading. */
    if (unseen > MAX(series_last(series) / 16, (uint64_t)4 << 20) &&
        (unseen > seen.rise || !trend_is_growing(&seen)))
        return rising(TREND_UNSEEN, unseen, quiet);
    return seen;
}
