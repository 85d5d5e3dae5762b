/* One round of a job's replay: a stretch of time, and the processes that have events in it. */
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

/* What a round has found. The first two are of the process that has stopped earliest within it,
 * after which nothing can be combined. */
struct round_status {
    int64_t stop;
    uint32_t stopped; /* NO_PROCESS if all have come to its end */
    unsigned gauges;  /* a bit for each that has changed */
    bool has_huge;    /* changes so large that bounds may overflow */
    uint64_t changes, steps;
    uint64_t fill; /* of the fullest log, in 1024ths of what its worker allows */
};
#define NO_PROCESS UINT32_MAX

/* Whole ranks, which one thread at a time works on. */
struct rank_group {
    VEC(struct process_replay *) members; /* rank by rank */
    VEC(struct due) due;                  /* in the same order */
    struct read_context context;
    struct report report;

    struct round_status status;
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

    int64_t first, last, target;
    unsigned shift, slices;     /* a slice is 2^shift nanoseconds */
    bool is_alone;              /* one process has it to itself */
    uint64_t length;            /* for the next; it follows how dense the events are */
    uint64_t budget, steps;     /* events for all of a worker's processes together, and for each */
    uint64_t usual_steps;       /* of the last round that had several processes */
    uint64_t thread_work;       /* fewer changes or events do not pay for starting threads */
    struct round_status status; /* of all workers */
    struct peak_search *search;
    struct thread_pool *pool; /* until round_run gives false */
    unsigned pool_size;
};

static inline uint64_t round_offset(const struct round *round, int64_t time)
{
    return time > round->first ? (uint64_t)time - (uint64_t)round->first : 0;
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
    int64_t time = is_end ? due->process->next : heap->changes.items[index].time;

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

/* Calls `work` with the round for each of `count` tasks, on threads if `amount` pays for them. */
void round_share(struct round *round, size_t count, uint64_t amount, pool_task_fn *work);

#endif
