/* Copies of a replay's state along the run, so that a later question starts near its moment.
 *
 * They are spread evenly over the events. When they would exceed their budget, every second one
 * goes. No answer depends on which there are. */
#ifndef ANALYSIS_HEAP_CHECKPOINTS_H
#define ANALYSIS_HEAP_CHECKPOINTS_H

#include "analysis/heap/process_copy.h"
#include "analysis/heap/replay.h"

#define CHECKPOINTS_MAX 64
#define CHECKPOINTS_BUDGET ((size_t)256 << 20) /* or three copies of the largest state */
#define CHECKPOINTS_SMALL_BUDGET ((size_t)64 << 20)

struct checkpoint {
    int64_t time;
    struct level level;
    uint64_t resident, mapped;
    struct array_copy stack_order, rank_levels;
    struct process_copy *processes;
};

/* A zeroed one has none, and takes none. */
struct checkpoints {
    bool is_planned, is_for_many;
    size_t process_count;
    int64_t times[CHECKPOINTS_MAX]; /* at which to consider one, in order */
    size_t time_count, next_time, stride;
    bool has_exact_times;

    struct checkpoint taken[CHECKPOINTS_MAX];
    size_t count, budget;
    struct piece_pool pool;
    uint64_t steps; /* at the latest */
};

/* Both take a replay of the whole run that has not started. The first spends time and memory for
 * any number of questions. The second spends only what these one or two will gain. Under workers
 * neither plans any. */
void checkpoints_plan_for_many(struct checkpoints *checkpoints, struct replay *whole);
void checkpoints_plan_for(struct checkpoints *checkpoints, struct replay *whole,
                          const struct moment *moment, const struct moment *other);
void checkpoints_free(struct checkpoints *checkpoints);

/* As replay_until, and takes those that are due on the way. */
void checkpoints_advance(struct checkpoints *checkpoints, struct replay *whole, int64_t time);

/* Makes a finished replay, for which some were planned, as if it had sought this moment. */
void checkpoints_seek(const struct checkpoints *checkpoints, struct replay *whole,
                      const struct moment *moment);

/* Brings a new replay as near as it can to the moment that `whole` has sought, for
 * replay_revisit. */
void checkpoints_restore(const struct checkpoints *checkpoints, struct replay *replay,
                         const struct replay *whole);

#endif
