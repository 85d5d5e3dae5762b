/* The books of one heap: what each process, rank and call stack holds, and has held.
 *
 * The filter's threads and times choose which blocks count. The others are still followed, in
 * stack total 0, so that their frees match and their bytes are not taken for free space. Sampled
 * blocks count as all those that they stand for. */
#ifndef ANALYSIS_HEAP_LIVE_HEAP_H
#define ANALYSIS_HEAP_LIVE_HEAP_H

#include "analysis/filter/filter.h"
#include "analysis/heap/blocks.h"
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

static inline void amount_add(struct amount *sum, struct amount part)
{
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
}

/* Steps count the live heap's events, from 1. */
struct level {
    uint64_t bytes, peak, peak_step;
    int64_t peak_time;
};

/* What a stack total held at a peak. It is noted at the stack total's first change after that peak,
 * so a new peak costs nothing. */
struct remembered {
    uint64_t step;
    struct amount live;
};

struct stack_total {
    struct amount live, allocated;
    struct remembered at_peak, at_own_peak;
    struct amount short_lived, freed_elsewhere;
    struct amount grown; /* by realloc; the bytes are those that it had to move */
    uint32_t longest_growth;
    uint32_t process_heap;
    struct origin origin;
};

struct counts {
    struct amount allocated;
    uint64_t frees, failed;
    uint64_t unmatched, repeated; /* the second are among the first */
    uint64_t inherited;           /* a forked child's frees of blocks that it did not allocate */
    uint64_t missed;              /* an address was handed out again with no free in between */
};

/* The requests of one stack that were refused. */
struct failure {
    struct origin origin;
    uint64_t count, largest;
    int64_t first_time;
};

/* A rank with its children, or a process that has no rank. */
struct member {
    const struct process *process; /* its first */
    struct level level;
    struct counts counts;
};

/* One process's heap. */
struct process_heap {
    struct process *process;
    struct member *member; /* null if the filter leaves the process out */
    struct blocks blocks;
    VEC(uint32_t) by_stack; /* the stack totals of the lower stacks that have no type; 0 for none */
    struct table stack_totals; /* the others, by stack and type */
    size_t stack_total_count;
    uint64_t salt; /* tells its addresses from the same ones in other processes */
    struct amount live;
    uint64_t usable, resident, highest_resident, lowest;
    uint64_t sample_interval;
    struct touched touched;
    struct range_set regions, mappings;
    const char *heap_name; /* the process's own copy, once it has been met */

    int64_t end; /* of the process, or else of its last event */
    uint64_t gone_step;
    bool is_gone;     /* the live heap has passed its end */
    bool is_replaced; /* by exec */
    bool is_frozen;   /* it ignores further events, and never goes */
    bool was_paused;

    /* See reorder.h. */
    enum clock_order clock_order;
    bool has_threads, was_reordered;
    struct table mismatches;
    size_t open_mismatches;
    int64_t mismatch_time;
};

/* How many freed addresses are remembered, to tell a double free from an unknown one. */
#define FREED_LATELY 8192

/* Hears of a block that has come, or is about to go. For a realloc it hears of both, in turn. */
typedef void live_heap_fn(void *context, struct process_heap *process_heap,
                          const struct block *block, bool has_come, const litl_event_t *event);

struct live_heap {
    struct filter *filter;
    const char *heap;
    bool is_malloc, is_mappings;
    int64_t from;
    uint64_t short_life; /* nanoseconds */
    live_heap_fn *watch;
    void *watcher;

    struct process_heap *process_heaps; /* one for each of the input's processes */
    size_t process_count;
    VEC(struct member) members;
    VEC(struct stack_total) stack_totals;
    VEC(struct failure) failures;
    struct table failure_numbers;
    struct failure failed_mappings; /* all together, when the heap is another */

    /* Of the processes that are not gone. */
    struct level level;
    uint64_t highest; /* of the level, since its user last set this */
    uint64_t resident, peak_resident, mapped, peak_mapped;

    uint64_t step, heap_events;
    uint64_t first_repeated; /* the first address to be freed twice */
    struct amount sizes[CLASSES];
    uint64_t lifetimes[CLASSES];

    VEC(struct process_heap *) by_end;
    size_t gone_count;
    int64_t next_end;
    uint64_t *freed_lately;
    struct process_heap *latest; /* this and the next are of the latest event */
    const litl_thread_info_t *thread;
    bool picks_threads, wants_thread;
};

/* All but the stack total of the blocks that the filter hides. */
#define FOR_EACH_STACK_TOTAL(each, live_heap)                                    \
    for (const struct stack_total *(each) = (live_heap)->stack_totals.items + 1; \
         (each) < (live_heap)->stack_totals.items + (live_heap)->stack_totals.count; (each)++)

/* `heap` is an event's name, or comes from roles_find_heap. */
void live_heap_open(struct live_heap *live_heap, struct trace_set *input, struct filter *filter,
                    const char *heap);
void live_heap_close(struct live_heap *live_heap);

/* Frees the memory of the blocks. The stack totals stay. */
void live_heap_drop_blocks(struct live_heap *live_heap);

/* Gives up those that wait; see reorder.h. */
void live_heap_forget_mismatches(struct process_heap *process_heap);

/* Makes a process's heap as it was before its first event. */
void live_heap_empty_space(struct process_heap *process_heap);

/* What a block stands for. The first is for sampled blocks only. */
struct amount live_heap_estimate(const struct process_heap *process_heap,
                                 const struct block *block);

ALWAYS_INLINE struct amount live_heap_weigh(const struct process_heap *process_heap,
                                            const struct block *block)
{
    return likely(!process_heap->sample_interval) || !block->size
               ? (struct amount){1, block->size}
               : live_heap_estimate(process_heap, block);
}

/* At the peak of all together, and at that of the stack total's own rank. */
struct amount live_heap_at_peak(const struct live_heap *live_heap,
                                const struct stack_total *stack_total);
struct amount live_heap_at_own_peak(const struct live_heap *live_heap,
                                    const struct stack_total *stack_total);

uint64_t live_heap_sum_of_peaks(const struct live_heap *live_heap);
struct counts live_heap_counts(const struct live_heap *live_heap);

/* A process's own highest resident memory, up to this time. */
uint64_t space_peak_resident(const struct process_heap *process_heap, int64_t last);

/* Whether some blocks of its processes may not count. */
static inline bool live_heap_is_filtered(const struct live_heap *live_heap)
{
    return live_heap->picks_threads || live_heap->filter->from.is_set;
}

/* Whether the allocator has given it pages of its own, which go when it goes. */
static inline bool block_stands_alone(const struct live_heap *live_heap, const struct block *block)
{
    return live_heap->is_mappings || block->size > 64 << 20 ||
           (live_heap->is_malloc && block->size >= 64 << 10 && !(block_end(block) % PAGE_BYTES));
}

static inline struct process_heap *live_heap_of_process(const struct live_heap *live_heap,
                                                        const litl_event_t *event)
{
    return &live_heap->process_heaps[((const struct thread *)event->thread)->process->index];
}

#endif
