/* The books of one heap: what each process, rank and call stack holds, and has held.
 *
 * The filter's threads and times choose which blocks count. The others are still followed, in
 * account 0, so that their frees match and their bytes are not taken for free space. Sampled blocks
 * count as all those that they stand for. */
#ifndef HEAP_LEDGER_H
#define HEAP_LEDGER_H

#include "heap/blocks.h"
#include "heap/range_set.h"
#include "heap/touched.h"
#include "read/gaps.h"
#include "select/filter.h"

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

/* Where blocks came from. */
struct origin {
    struct process *process;
    const char *type; /* null if none was given */
    uint32_t stack, flags;
};

/* Steps count the ledger's events, from 1. */
struct level {
    uint64_t bytes, peak, peak_step;
    int64_t peak_time;
};

/* What an account held at a peak. It is noted at the account's first change after that peak, so a
 * new peak costs nothing. */
struct remembered {
    uint64_t step;
    struct amount live;
};

struct account {
    struct amount live, allocated;
    struct remembered at_peak, at_own_peak;
    struct amount short_lived, freed_elsewhere;
    struct amount grown; /* by realloc; the bytes are those that it had to move */
    uint32_t longest_growth;
    uint32_t space;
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
struct space {
    struct process *process;
    struct member *member; /* null if the filter leaves the process out */
    struct blocks blocks;
    VEC(uint32_t) by_stack; /* the accounts of the lower stacks that have no type; 0 for none */
    struct table accounts;  /* the others, by stack and type */
    size_t account_count;
    uint64_t salt; /* tells its addresses from the same ones in other processes */
    struct amount live;
    uint64_t usable, resident, highest_resident, lowest;
    uint64_t sample_interval;
    struct touched touched;
    struct range_set regions, mappings;
    const char *heap_name; /* the process's own copy, once it has been met */

    int64_t end; /* of the process, or else of its last event */
    uint64_t gone_step;
    bool is_gone;     /* the ledger has passed its end */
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
typedef void ledger_fn(void *context, struct space *space, const struct block *block, bool has_come,
                       const litl_event_t *event);

struct ledger {
    struct filter *filter;
    const char *heap;
    bool is_malloc, is_mappings;
    int64_t from;
    uint64_t short_life; /* nanoseconds */
    ledger_fn *watch;
    void *watcher;

    struct space *spaces; /* one for each of the input's processes */
    size_t space_count;
    VEC(struct member) members;
    VEC(struct account) accounts;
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

    VEC(struct space *) by_end;
    size_t gone_count;
    int64_t next_end;
    uint64_t *freed_lately;
    struct space *latest; /* this and the next are of the latest event */
    const litl_thread_info_t *thread;
    bool picks_threads, wants_thread;
};

/* All but the account of the blocks that the filter hides. */
#define FOR_EACH_ACCOUNT(each, ledger)                                \
    for (const struct account *(each) = (ledger)->accounts.items + 1; \
         (each) < (ledger)->accounts.items + (ledger)->accounts.count; (each)++)

/* `heap` is an event's name, or comes from roles_find_heap. */
void ledger_open(struct ledger *ledger, struct input *input, struct filter *filter,
                 const char *heap);
void ledger_close(struct ledger *ledger);

/* Takes every event of the filter's processes, whichever thread it is from, in the order of time.
 */
void ledger_enter(struct ledger *ledger, const litl_event_t *event);

/* Lets go of the processes that ended before this time. */
void ledger_pass(struct ledger *ledger, int64_t time);

/* Frees the memory of the blocks. The accounts stay. */
void ledger_drop_blocks(struct ledger *ledger);

/* Makes a process's heap as it was before its first event. */
void ledger_empty_space(struct space *space);

struct amount ledger_weigh(const struct space *space, const struct block *block);

/* At the peak of all together, and at that of the account's own rank. */
struct amount ledger_at_peak(const struct ledger *ledger, const struct account *account);
struct amount ledger_at_own_peak(const struct ledger *ledger, const struct account *account);

uint64_t ledger_sum_of_peaks(const struct ledger *ledger);
struct counts ledger_counts(const struct ledger *ledger);

/* A process's own highest resident memory, up to this time. */
uint64_t space_peak_resident(const struct space *space, int64_t last);

/* Whether some blocks of its processes may not count. */
static inline bool ledger_is_filtered(const struct ledger *ledger)
{
    return ledger->picks_threads || ledger->filter->from.is_set;
}

/* Whether the allocator has given it pages of its own, which go when it goes. */
static inline bool block_stands_alone(const struct ledger *ledger, const struct block *block)
{
    return ledger->is_mappings || block->size > 64 << 20 ||
           (ledger->is_malloc && block->size >= 64 << 10 && !(block_end(block) % PAGE_BYTES));
}

static inline struct space *ledger_space(const struct ledger *ledger, const litl_event_t *event)
{
    return &ledger->spaces[((const struct thread *)event->thread)->process->index];
}

#endif
