/* Compares the counter with the system's clock, and bends the scale to fit. */
#include "config.h"

#include "record/calibrate.h"

#include "base/bytes.h"

void calibrate_start(struct calibration *calibration)
{
    struct clock_pair first = counter_read_pair(CAREFULLY), second = counter_read_pair(CAREFULLY);
    uint64_t rate = scale_rate(second.tick - first.tick, second.time - first.time);

    calibration->scale.count = 1;
    calibration->scale.pieces[0] = (struct scale_piece){first.tick, first.time, rate};
    calibration->anchor = first;
    calibration->baseline = 0;
    calibration->checked = first.tick;
}

static void add_piece(struct scale *scale, struct scale_piece piece)
{
    struct scale_piece *pieces = scale->pieces;

    if (pieces[scale->count - 1].tick == piece.tick) {
        scale->count--;
    } else if (scale->count == SCALE_PIECES) {
        /* The oldest two become one, which moves few unflushed events, and those by little. */
        pieces[0].rate =
            scale_rate(pieces[2].tick - pieces[0].tick, pieces[2].time - pieces[0].time);
        memmove(pieces + 1, pieces + 2, (SCALE_PIECES - 2) * sizeof *pieces);
        scale->count--;
    }
    pieces[scale->count++] = piece;
}

/* Whether the miss is more than an error in the rate explains, as after a suspend. */
static bool has_jumped(const struct calibration *calibration, const struct clock_pair *pair)
{
    double miss = (double)(pair->time - scale_time(&calibration->scale, pair->tick));
    double allowed = 2000 * (double)(pair->tick - calibration->anchor.tick);

    return MAX(miss, -miss) * (double)calibration->baseline > allowed;
}

static void correct(struct calibration *calibration)
{
    struct scale *scale = &calibration->scale;
    struct clock_pair pair = counter_read_pair(CAREFULLY);
    uint64_t from = calibration->checked, rate = scale->pieces[scale->count - 1].rate;
    int64_t from_time = scale_time(scale, from);

    if (has_jumped(calibration, &pair)) {
        calibration->anchor = pair;
        calibration->baseline = 0;
    } else {
        calibration->baseline = pair.tick - calibration->anchor.tick;
        rate = scale_rate(calibration->baseline, pair.time - calibration->anchor.time);
    }
    add_piece(scale, (struct scale_piece){from, from_time,
                                          scale_rate(pair.tick - from, pair.time - from_time)});
    add_piece(scale, (struct scale_piece){pair.tick, MAX(pair.time, from_time), rate});
    calibration->checked = pair.tick;
}

bool calibrate_check(struct calibration *calibration)
{
    const uint64_t skew_between_cores = 1 << 20;
    struct clock_pair pair = counter_read_pair(2);
    uint64_t reach = MIN(pair.width, calibration->anchor.width) / 2 + 1;

    if (pair.tick + skew_between_cores < calibration->checked) {
        calibrate_start(calibration);
        return true;
    }
    if (pair.tick <= calibration->checked)
        return false;
    if (pair.tick - calibration->anchor.tick < 4 * calibration->baseline &&
        scale_time(&calibration->scale, pair.tick - reach) <= pair.time &&
        scale_time(&calibration->scale, pair.tick + reach) >= pair.time) {
        calibration->checked = pair.tick;
        return false;
    }
    correct(calibration);
    return true;
}
