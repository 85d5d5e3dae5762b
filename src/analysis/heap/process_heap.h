/* One heap of one process: its live blocks, and what each call stack holds and has held. It writes
 * to nothing outside itself, so different threads may use different ones.
 *
 * The filter's threads and times choose which blocks count. The others are still followed, in
 * stack total 0, so that their frees match and their bytes are not taken for free space. Sampled
 * blocks count as all those that they stand for. */
#ifndef ANALYSIS_HEAP_PROCESS_HEAP_H
#define ANALYSIS_HEAP_PROCESS_HEAP_H

#include "analysis/filter/filter.h"
#include "analysis/heap/blocks.h"
#include "analysis/heap/change_log.h"
#include "analysis/heap/range_set.h"
#include "analysis/heap/touched.h"
#include "analysis/sites/origin.h"
#include "read/gaps.h"

/* Class 0 is the number 0, and class n is from 2^(n-1) to 2^n - 1. */
#define CLASSES 65

static inline unsigned class_of(uint64_t number)
{
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

struct amount {
    uint64_t blocks, bytes;
};

ALWAYS_INLINE void amount_add(struct amount *sum, struct amount part)
{
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
}

/* The live bytes of several processes together, and the event that first took them to their peak.
 * A step counts the events of one process, from 1. */
struct level {
    uint64_t bytes, peak, peak_step;
    int64_t peak_time;
    uint32_t peak_process, peak_change; /* the second is an index in that process's changes */
};

ALWAYS_INLINE bool level_note_peak(struct level *level, uint64_t step, int64_t time)
{
    if (level->bytes <= level->peak)
        return false;
    level->peak = level->bytes;
    level->peak_step = step;
    level->peak_time = time;
    return true;
}

/* What a stack held at the peak of this many bytes. It is noted at the stack's first change after
 * that peak, so a new peak costs nothing. */
struct at_peak {
    uint64_t peak;
    struct amount live;
};

struct stack_total {
    struct amount live, allocated;
    struct at_peak at_peak, at_own_peak; /* of the job, and of its rank */
    struct amount short_lived, freed_elsewhere;
    struct amount grown; /* by realloc; the bytes are those that it had to move */
    uint32_t longest_growth;
    uint32_t process_heap, number; /* indexes in the job */
    struct origin origin;
};

struct counts {
    struct amount allocated;
    struct amount older; /* live where the kept part starts, and not among those allocated */
    uint64_t frees, failed;
    uint64_t unmatched, repeated; /* the second are among the first */
    uint64_t inherited;           /* a forked child's frees of blocks that it did not allocate */
    uint64_t missed;              /* an address was handed out again with no free in between */
};

#define FREED_LATELY 8192

struct process_heap;

/* Hears of a block that has come, or is about to go. For a realloc it hears of both, in turn. The
 * calls for different processes come in any order. */
typedef void live_heap_fn(void *context, struct process_heap *process_heap,
                          const struct block *block, bool has_come, const litl_event_t *event);

struct process_heap {
    struct process *process;
    const struct filter *filter;
    const char *name;
    int64_t from;
    int64_t kept_from; /* of the job; see kept_start.h */
    uint64_t short_life, sample_interval;
    live_heap_fn *watch; /* may be null */
    void *watcher;
    bool is_malloc, is_mappings, picks_threads, wants_thread;
    bool has_unknown_blocks; /* so what lies between the known ones need not be free */
    bool skips_histograms;   /* `sizes` and `lifetimes` may then lack blocks */
    bool has_failed;         /* for lack of memory, so its figures are wrong */

    struct blocks blocks;
    VEC(struct stack_total) stack_totals; /* until combine_totals takes them */
    VEC(uint32_t) by_stack; /* the stack totals of the lower stacks that have no type; 0 for none */
    struct table by_origin; /* the others, by stack and type */
    struct touched touched;
    struct range_set regions, mappings;
    uint64_t *freed_lately;           /* addresses, to tell a double free from an unknown one */
    bool defers_frees;                /* it has none of those until a free matches no block */
    const char *event_name;           /* the process's own copy of `name`, once it has been met */
    const litl_thread_info_t *thread; /* that `wants_thread` is about */

    struct amount live;
    struct counts counts;
    uint64_t step, heap_events, usable, resident, highest_resident, lowest;
    uint64_t first_repeated; /* the first address to be freed twice */
    int64_t first_repeated_time;
    bool was_paused;

    /* Copies of the levels that it is part of. Unless it logs its blocks, it takes it that no other
     * process changes them, and finds their peaks itself. */
    struct level job, rank;
    uint64_t highest; /* of the job's level */
    bool logs_changes, logs_blocks;
    struct change_log changes;
    /* Later peaks than the copies have, and the first change after each. 0 bytes for none. */
    struct pending_peak {
        uint64_t bytes, position;
    } pending_of_job, pending_of_rank;

    /* Set by the job; see live_heap.h. */
    struct rank_total *rank_total; /* null if the filter leaves the process out */
    int64_t end;                   /* of the process, or else of its last event */
    bool is_gone;                  /* the replay has passed its end */
    bool is_replaced;              /* by exec */

    /* See reorder.h. */
    enum clock_order clock_order;
    bool has_threads, was_reordered;
    struct table mismatches;
    size_t open_mismatches;
    int64_t mismatch_time;

    struct amount sizes[CLASSES];
    uint64_t lifetimes[CLASSES];
};

/* `name` is an event's, or comes from roles_find_heap. Blocks from before `from` do not count. It
 * must not move afterwards. Close it even if it has failed. */
void process_heap_open(struct process_heap *heap, struct process *process, const char *name,
                       const struct filter *filter, int64_t from);
void process_heap_close(struct process_heap *heap);

/* Empties, without freeing them, all the members that own memory: for a copy of the struct. */
void process_heap_disown(struct process_heap *heap);

/* Takes every event of the process, whichever thread it is from, in the order of time. */
void process_heap_enter(struct process_heap *heap, const litl_event_t *event);

/* Whether reading has had to hold back the clock of any of its threads. */
bool process_has_stepped_back(const struct process *process);

/* Ends `defers_frees`, by reading the events before the present one again. */
void process_heap_recall_frees(struct process_heap *heap);

/* Goes on as the heap of a forked child, which starts with the same blocks. */
void process_heap_hand_to(struct process_heap *heap, struct process *child);

/* Each frees memory, and ends the entering of events. The second leaves only the figures. */
void process_heap_end_events(struct process_heap *heap);
void process_heap_drop_blocks(struct process_heap *heap);

/* Whether it may have blocks whose allocations the trace was never meant to have. */
static inline bool process_lacks_blocks(const struct process *process)
{
    return process->kept.is_attached || process->kept.lacks_threads;
}

static inline bool process_heap_takes_mark(const struct process_heap *heap, int64_t time)
{
    return time >= MAX(heap->from, heap->kept_from);
}

/* Fills in the time and the step. */
ALWAYS_INLINE void process_heap_log(struct process_heap *heap, const litl_event_t *event,
                                    struct heap_change change)
{
    change.time = event->time;
    if (heap->logs_changes && unlikely(!change_log_add(&heap->changes, &change, heap->step)))
        heap->has_failed = true;
}

/* Call it before each change to what the stack holds. */
ALWAYS_INLINE void keep_at_peak(struct at_peak *at_peak, const struct level *level,
                                const struct stack_total *stack_total)
{
    if (at_peak->peak != level->peak)
        *at_peak = (struct at_peak){level->peak, stack_total->live};
}

/* What a block stands for. The first is for sampled blocks only. */
struct amount live_heap_estimate(const struct process_heap *heap, const struct block *block);

ALWAYS_INLINE struct amount live_heap_weigh(const struct process_heap *heap,
                                            const struct block *block)
{
    return likely(!heap->sample_interval) || !block->size ? (struct amount){1, block->size}
                                                          : live_heap_estimate(heap, block);
}

/* Whether the allocator has given it pages of its own, which go when it goes. `heap` is its
 * process's. */
#define block_stands_alone(heap, block)                 \
    ((heap)->is_mappings || (block)->size > 64 << 20 || \
     ((heap)->is_malloc && (block)->size >= 64 << 10 && \
      !(block_end(block) & ((heap)->process->page_size - 1))))

#endif
