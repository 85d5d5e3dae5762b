/* One round of a job's replay. The processes take some events each, and then their changes are
 * combined over the stretch of time that all have passed. */
#ifndef ANALYSIS_HEAP_ROUND_H
#define ANALYSIS_HEAP_ROUND_H

#include "analysis/heap/live_heap.h"
#include "analysis/heap/process_replay.h"
#include "base/report_log.h"
#include "base/thread_pool.h"

/* The sums over all processes whose peaks are wanted. */
enum gauge { GAUGE_BLOCKS, GAUGE_RESIDENT, GAUGE_MAPPED, GAUGES };

/* A round is cut into at most this many slices of time. A cell is one gauge in one slice. */
#define SLICES_MAX 1024
#define CELLS ((size_t)GAUGES * SLICES_MAX)

/* In whatever order a cell's changes come, they raise the level by no more than `rise`. */
struct slice_sum {
    uint64_t net, rise, count;
};

#define PROCESS_END UINT32_MAX

/* A change of a process, or with an index of PROCESS_END its end. Keys give the order, and then
 * the processes do. */
struct change_ref {
    uint64_t key, bytes;
    uint32_t process, index, cell;
};
typedef VEC(struct change_ref) change_refs_t;

/* What the round takes of one process. */
struct due {
    struct process_replay *process;
    size_t count; /* of its changes */
    bool ends;
    uint64_t net, rise; /* of its blocks, without its end */
};

/* The next event of the process that lags most, before which everything can be combined. */
struct round_stop {
    int64_t time;
    uint32_t process; /* NO_PROCESS if none has an event left up to that time */
};
#define NO_PROCESS UINT32_MAX

#define STEPS_IN_CACHE 32768 /* for a round on one thread */
#define ROUND_LENGTH_MAX (UINT64_MAX >> 2)

struct change_sums {
    uint64_t count;
    uint32_t gauges;   /* a bit for each that has changed */
    uint32_t has_huge; /* changes so large that bounds may overflow */
};

static inline void change_sums_add(struct change_sums *sums, struct change_sums part)
{
    sums->count += part.count;
    sums->gauges |= part.gauges;
    sums->has_huge |= part.has_huge;
}

/* Whole ranks, which one thread at a time works on. */
struct rank_group {
    VEC(struct process_replay *) members; /* rank by rank */
    VEC(struct due) due;                  /* in the same order */
    struct read_context context;
    struct report report;

    struct group_turn {
        bool is_taken;
        unsigned thread; /* that has had it last */
    } turn;
    atomic_bool is_claimed;        /* in round_share_groups */
    struct process_replay *reader; /* the one of them that may read ahead */
    struct round_stop stop;
    bool can_go_on;
    uint64_t backlog;               /* the size of its logs */
    uint64_t steps, active, stride; /* of its last turn: events, processes and nanoseconds */

    struct change_sums sums;
    bool has_failed, has_rank_peak; /* a rank may have reached one */
    struct slice_sum cells[CELLS];
    uint32_t used[GAUGES];       /* the later slices of each are empty */
    change_refs_t chosen, spare; /* the changes in cells that may hold a peak, cell by cell */
    change_refs_t ordered;       /* new stacks and failures */
};

/* Between rounds it holds nothing that a result depends on, but for the messages. */
struct round {
    struct live_heap *job;
    struct rank_group *groups;
    size_t group_count;
    bool is_shared;          /* among threads or workers */
    struct report_log *logs; /* by process */

    bool has_jobs;        /* more than one */
    unsigned threads;     /* that it plans for */
    uint64_t budget;      /* events in a round, for all of a worker's processes together */
    unsigned lead;        /* how many budgets their logs may hold */
    uint64_t thread_work; /* fewer changes or events do not pay for starting threads */

    int64_t first, limit, target; /* no process goes past the second */
    unsigned shift, slices;       /* a slice is 2^shift nanoseconds */
    uint64_t length;              /* of a usual round's stretch */

    /* If set, no other has anything up to that time, so it needs no log of its blocks. */
    struct process_replay *alone;
    struct rank_group *alone_group;
    int64_t alone_last;

    struct round_status {
        struct round_stop stop;
        uint64_t steps;
    } status;                /* of all workers */
    struct change_sums sums; /* the count is this worker's */
    struct peak_search *search;
    struct process_replay *busy; /* has nearly all events now, and a thread in place of the pool */
    struct thread_pool *pool;    /* until round_run gives false */
    unsigned pool_size;
};

static inline uint64_t round_offset(const struct round *round, int64_t time)
{
    return time > round->first ? (uint64_t)time - (uint64_t)round->first : 0;
}

static inline bool round_stop_precedes(struct round_stop a, struct round_stop b)
{
    return a.time != b.time ? a.time < b.time : a.process < b.process;
}

static inline void round_stop_lower(struct round_stop *stop, struct round_stop other)
{
    if (round_stop_precedes(other, *stop))
        *stop = other;
}

static inline bool level_may_peak(const struct level *level, uint64_t rise)
{
    return rise > level->peak - MIN(level->bytes, level->peak);
}

/* An end comes after all events of the same time. */
static inline struct change_ref round_ref(const struct round *round, const struct due *due,
                                          uint32_t index, uint64_t bytes, uint32_t cell)
{
    const struct process_heap *heap = due->process->heap;
    bool is_end = index == PROCESS_END;
    int64_t time = is_end ? due->process->next : change_log_entry(&heap->changes, index)->time;

    return (struct change_ref){2 * round_offset(round, time) + is_end, bytes,
                               (uint32_t)heap->process->index, index, cell};
}

/* Gives each of this worker's ranks to a group. Close it even if the job has failed. */
void round_open(struct round *round, struct live_heap *job, struct process_replay *processes,
                size_t jobs);
void round_close(struct round *round);

/* Replays and combines the next stretch of time up to `target`. False if there is none, or the job
 * has failed. All workers call it together. */
bool round_run(struct round *round, int64_t target);

/* Ends the thread that may be left decoding. A later round can start it again. */
void round_rest(struct round *round);

/* Its first half, which sets this worker's `status`. `running` counts the processes that have begun
 * and not ended, and `amount` is as below. */
void round_advance(struct round *round, uint64_t running, uint64_t amount);

/* Whether work on so many changes or events would be shared among threads. */
bool round_uses_threads(const struct round *round, uint64_t amount);

/* Calls `work` for each of `count` tasks, on threads if `amount` pays for them. */
void round_share(struct round *round, size_t count, uint64_t amount, pool_task_fn *work,
                 void *context);

/* The same for each group, if it can be on the thread that has the group in its cache. */
void round_share_groups(struct round *round, uint64_t amount,
                        void (*work)(const struct round *round, struct rank_group *group));

#endif
