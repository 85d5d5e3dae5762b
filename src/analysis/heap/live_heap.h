/* One heap of a whole job: the heaps of its processes, and what combine.h has made of them. */
#ifndef ANALYSIS_HEAP_LIVE_HEAP_H
#define ANALYSIS_HEAP_LIVE_HEAP_H

#include "analysis/heap/process_heap.h"
#include "base/workers.h"

/* The requests of one stack that were refused. */
struct failure {
    struct origin origin;
    uint64_t count, largest;
    int64_t first_time;
};

/* A rank with its children, or a process that has no rank. */
struct rank_total {
    const struct process *process; /* its first */
    struct level level;
    struct counts counts;
    /* Which of its stack totals worker 0 must get as they are. */
    enum rank_detail { RANK_SUMMED, RANK_AT_PEAK, RANK_WHOLE } detail;
};

struct stack_place {
    uint32_t process, stack;
    int64_t time; /* of its first use */
};

/* Where workers share the job, all know its levels and their peaks. Only worker 0 has the heaps of
 * other workers' processes: figures without blocks, once gather.h has brought them. */
struct live_heap {
    struct trace_set *input;
    const struct filter *filter;
    const char *heap;
    bool is_malloc, is_mappings;
    bool is_summary;     /* see summary_replay.h */
    bool has_failed;     /* for lack of memory, unless `failure` is set */
    int failure;         /* that has been reported */
    uint64_t short_life; /* nanoseconds */
    live_heap_fn *watch;
    void *watcher;

    struct process_heap *process_heaps; /* one for each of the input's processes */
    size_t process_count;
    VEC(struct process_heap *) by_end; /* those that the filter wants */
    VEC(struct process_heap *) own;    /* those of them that this worker replays, rank by rank */
    int64_t last_end; /* of all that the filter wants; INT64_MAX if it wants none */
    VEC(struct rank_total) rank_totals;

    /* Kept up by combine_round. The levels are of the processes that are not gone. */
    struct level level;
    uint64_t highest; /* of the level, since its user last set this */
    uint64_t resident, peak_resident, mapped, peak_mapped;
    VEC(struct stack_place) stack_order; /* by first use */
    VEC(struct failure) failures;
    struct table failure_numbers;
    struct failure failed_mappings; /* all together, when the heap is another */

    /* Set by combine_totals, as are the rank totals' counts. */
    VEC(struct stack_total) stack_totals;
    uint64_t step, heap_events;
    uint64_t first_repeated; /* the first address to be freed twice */
    struct amount sizes[CLASSES];
    uint64_t lifetimes[CLASSES];

    /* Found at once if the scope wants them; see gather.h. */
    bool has_free_space;
    struct amount free;
    uint64_t spanned;
    struct amount *leaked; /* by stack total */
};

/* All but the stack total of the blocks that the filter hides. */
#define FOR_EACH_STACK_TOTAL(each, live_heap)                                    \
    for (const struct stack_total *(each) = (live_heap)->stack_totals.items + 1; \
         (each) < (live_heap)->stack_totals.items + (live_heap)->stack_totals.count; (each)++)

/* A `short_life` of 0 takes the default. Close it even if it has failed. */
void live_heap_open(struct live_heap *job, struct trace_set *input, struct filter *filter,
                    const char *name, uint64_t short_life);
void live_heap_close(struct live_heap *job);

/* Whether this worker is to have the whole result. */
static inline bool live_heap_is_whole(const struct live_heap *job)
{
    return !job->input->workers || !job->input->workers->index;
}

/* Whether this worker replays a process that the filter wants. */
bool live_heap_owns(const struct live_heap *job, const struct process_heap *heap);

/* workers_exchange, unless the job has failed; the second first puts the data in every packet. Both
 * give false if it has, or does now. */
bool live_heap_exchange(struct live_heap *job);
bool live_heap_tell_all(struct live_heap *job, const void *data, size_t size);

/* Frees the memory of the blocks. The stack totals stay. */
void live_heap_drop_blocks(struct live_heap *job);

static inline size_t live_heap_stack_count(const struct live_heap *job)
{
    return job->stack_totals.count ? job->stack_totals.count - 1 : job->stack_order.count;
}

/* Stack totals count from 1. Unlike `stack_totals`, this works while the replay is under way. */
static inline struct stack_total *live_heap_stack_total(const struct live_heap *job, size_t number)
{
    if (job->stack_totals.count)
        return &job->stack_totals.items[number];
    struct stack_place place = job->stack_order.items[number - 1];
    return &job->process_heaps[place.process].stack_totals.items[place.stack];
}

/* At the peak of all together, and at that of the stack total's own rank. */
struct amount live_heap_at_peak(const struct live_heap *job, const struct stack_total *total);
struct amount live_heap_at_own_peak(const struct live_heap *job, const struct stack_total *total);

uint64_t live_heap_sum_of_peaks(const struct live_heap *job);
struct counts live_heap_counts(const struct live_heap *job);
void counts_add(struct counts *sum, const struct counts *part);

/* Whether the kernel's figure for its highest resident memory takes in time that is not kept. */
static inline bool process_peak_may_be_older(const struct process_heap *heap)
{
    return heap->kept_from != INT64_MIN || heap->process->kept.is_attached;
}

/* A process's own highest resident memory, up to this time. */
static inline uint64_t process_peak_resident(const struct process_heap *heap, int64_t last)
{
    bool is_known = heap->end <= last && !process_peak_may_be_older(heap);

    return MAX(heap->highest_resident, is_known ? heap->process->info.peak_resident : 0);
}

/* Whether some blocks of its processes may not count. */
static inline bool live_heap_is_filtered(const struct live_heap *job)
{
    return job->process_heaps->picks_threads || job->filter->from.is_set;
}

#endif
