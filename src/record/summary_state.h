/* What a summary adds up. Its heaps are under the fold's lock, each thread's totals under that
 * thread's, and a frozen fold gives the right to all. */
#ifndef RECORD_SUMMARY_STATE_H
#define RECORD_SUMMARY_STATE_H

#include "carry/memory.h"
#include "format/span_fields.h"
#include "format/totals.h"
#include "record/define.h"
#include "record/lock.h"
#include "record/summary.h"
#include "record/summary_copy.h"

/* Memory over time: the most in each of some stretches, which double in length as they run out. */
struct curve {
    uint64_t level;
    uint64_t next; /* when the last stretch ends, from the summary's first point */
    unsigned shift, last;
    uint64_t highest[TOTALS_POINTS_MAX];
};

struct block_sum {
    uint64_t blocks, bytes;
};

/* The members from `peak` on are noted at the stack's first change after a peak of its heap. */
struct stack_sums {
    struct block_sum live, allocated, short_lived;
    uint64_t peak;
    struct block_sum live_at_peak, allocated_at_peak;
    struct block_sum freed_elsewhere, grown;
    uint32_t stack, type, flags, longest_growth;
};

struct failure_sums {
    struct failure_sums *next;
    uint64_t row[FAILURES_COLUMNS];
};

#define STACKS_PER_PAGE 1024

struct heap_sums {
    struct heap_sums *next;
    uint64_t row[HEAP_ROW_COLUMNS];
    uint64_t sample_interval;
    bool is_mappings;

    struct stack_sums **pages;
    size_t page_capacity;
    uint32_t stack_count;
    uint32_t *by_stack; /* a number from 1, for the stacks that have no type */
    size_t by_stack_capacity;
    struct map by_type, failures_by_stack;
    struct failure_sums *failures;
    uint64_t *freed_lately; /* addresses, to tell a double free from an unknown one */

    struct carry_block moved; /* the block that a reallocation has just freed */
    uint64_t sizes[TOTALS_CLASSES][SIZES_COLUMNS];
    struct curve curve;
};

static inline struct stack_sums *heap_stack_sums(const struct heap_sums *heap, uint32_t index)
{
    return &heap->pages[index / STACKS_PER_PAGE][index % STACKS_PER_PAGE];
}

/* In a thread's lists, these come in the order that they were made. */
struct region_sums {
    struct region_sums *next;
    uint64_t inclusive, allocated, unended;
    uint32_t open, number, definition, tracer;
    uint64_t skipped; /* begins that were too deep, and whose ends are yet to come */
};

struct path_sums {
    struct path_sums *next, *parent, *last_child;
    struct region_sums *region; /* null in the root */
    uint32_t number, stack;
    uint64_t calls, exclusive, allocated, lead_in;
    uint64_t shortest, range; /* the longest less the shortest, plus 1; 0 if there is none */
    uint64_t *buckets;
    uint32_t first_bucket, bucket_count;
};

struct sample_sums {
    struct sample_sums *next;
    uint64_t row[SAMPLES_COLUMNS];
};

enum event_action { ACTION_NONE, ACTION_BEGIN, ACTION_END, ACTION_ALLOCATE, ACTION_SAMPLE };

/* The events of one code and type. */
struct event_sums {
    struct event_sums *next;
    uint64_t key, count;
    struct block_sum allocated;
    double sampled_blocks, sampled_bytes;
    struct region_sums *region;
    struct span_fields has;
    uint8_t action, field_count, operation;
    bool is_sampled, is_profiled; /* of a heap: the second if spans count its bytes */
};

/* Times are readings of the summary's clock, which stands still in a pause. */
struct open_span {
    struct region_sums *region;
    struct path_sums *path;
    uint64_t start, calls;
    int64_t time; /* of its begin, as recorded */
    uint32_t stack;
    bool is_suspect; /* it was open at a pause, which may have taken its end */
    struct {
        uint64_t now, allocated, path_exclusive, path_allocated;
    } at_pause;
};

#define RECENT_EVENTS 64
#define DESCRIPTION_SIZE 512

/* The totals of a thread, or of several that have come one after another. */
struct thread_sums {
    /* Under the summary's `threads_lock`. */
    struct thread_sums *next, *next_ended;
    uint64_t tenants;
    uint64_t ended_at; /* the summary's count of updates, plus 1; 0 while it runs */
    bool is_listed_as_ended;
    uint16_t description_size;
    uint8_t description[DESCRIPTION_SIZE];

    /* Of the latest of them. */
    struct tenant {
        uint32_t number, tid;
        bool has_events, is_main, is_worker;
        unsigned tracers;
        int64_t last_event;
        uint64_t now, allocated, outside_at_begin;
        uint32_t joining; /* the tid that its open join is for, or 0 */
        uint32_t joiner;  /* the number of a thread that has waited for it until these, or 0 */
        int64_t joined_time;
        uint64_t joined_now;
    } own;

    struct pool pool;
    uint64_t row[THREAD_ROW_COLUMNS]; /* without the latest's end */
    bool has_row;
    struct event_sums *recent[RECENT_EVENTS], *events, **events_end;
    struct region_sums *regions, **regions_end;
    struct sample_sums *samples, **samples_end;
    struct map by_code, by_name, children, by_sample;

    struct path_sums root, *path, **paths_end; /* the root's time is the latest's outside spans */
    uint32_t path_count;
    struct open_span *open;
    size_t depth, open_capacity;
    struct path_sums *paths[PATH_DEPTH_MAX]; /* by depth */
};

/* Charges the time up to this reading of the clock, which never goes back. */
ALWAYS_INLINE void summary_advance(struct thread_sums *thread, uint64_t now)
{
    uint64_t time = time_or_zero(now - thread->own.now);

    thread->path->exclusive += time;
    thread->own.now += time;
}

struct pause_clock {
    bool is_paused;
    int64_t edge;    /* of the latest pause or resumption */
    uint64_t total;  /* of the pauses that have ended */
    uint64_t pauses; /* and resumptions */
};

static inline uint64_t pause_clock_read(const struct pause_clock *clock, int64_t time)
{
    return (uint64_t)(clock->is_paused ? clock->edge : MAX(time, clock->edge)) - clock->total;
}

struct summary {
    struct carry_observer observer;
    uint64_t sample_interval;
    int64_t start; /* INT64_MAX if it is not on the events' clock */
    uint32_t pid;
    bool has_parent, traces_malloc;
    atomic_bool has_failed;    /* for lack of memory */
    _Atomic uint64_t too_deep; /* begins that were left out */

    /* The second has the pauses that have been folded, and becomes the first at an update. */
    struct pause_clock clock, next_clock;
    bool has_new_pause;

    struct pool pool;
    struct heap_sums *heaps, *recent_heap;
    struct map heaps_by_code;
    bool has_points, has_new_failure;
    int64_t first_point, last_point;
    uint64_t level, lowest; /* of all heaps; the second since the last copy */
    struct curve resident, mapped;

    struct lock threads_lock; /* no other is taken under it */
    struct pool threads_pool;
    struct map threads_by_number;
    struct map functions; /* their definitions, by id */
    uint32_t definitions_seen;
    struct thread_sums *threads, **threads_end, *ended, **ended_end;
    size_t ended_count, newly_ended;
    uint64_t updates;

    _Atomic uint64_t flushes, flush_time, longest_flush;
    _Atomic int64_t exit_time; /* 0 until the process has noted it */

    /* Under the registry's lock. */
    int64_t last_update, next_copy, credit;
    uint64_t highest_copied;
    uint32_t copies;
    struct table_writer *tables;
    struct summary_copy copy;
    uint8_t *latest_pages, *largest_pages; /* chunks of page samples, maybe the same; or null */
};

extern const struct carry_options summary_memory;

/* Each gives null, and sets `has_failed`, when out of memory. The first gives a zeroed object under
 * a new key. The second gives the array, made to hold at least `wanted` with zeros after its own.
 */
void *summary_add(struct summary *summary, struct pool *pool, struct map *map, uint64_t key,
                  size_t size);
void *summary_grow(struct summary *summary, struct pool *pool, void *items, size_t *capacity,
                   size_t wanted, size_t item_size);

/* Any thread may call it. */
void summary_count_flush(struct summary *summary, uint64_t time);

/* Asks for an update at the next stop of any probe. */
void summary_hurry(void);

/* summary_heaps.c. The first two are the observer's. */
void summary_take_shared(void *context, const struct carry_event *event);
void summary_take_block(void *context, struct carry_block *block, enum carry_change change,
                        const struct carry_event *event);
void curve_advance(struct curve *curve, uint64_t offset);

/* How many blocks a sampled one stands for. */
double summary_weight(uint64_t size, uint64_t interval);

/* summary_threads.c. The first takes each thread's events in their order, and the second is the
 * observer's. */
void summary_take_event(struct summary *summary, const struct carry_event *event);
void summary_end_thread(void *context, struct carry_thread *thread);
void summary_note_join(struct summary *summary, const struct thread_sums *joiner, int64_t time);

/* Completes a thread's row, for a run that lasts until `until`. Gives its clock's last reading. */
uint64_t summary_finish_row(const struct summary *summary, const struct thread_sums *thread,
                            int64_t until, uint64_t row[THREAD_ROW_COLUMNS]);

/* summary_functions.c. The tracer `functions` writes its definitions by itself. Null if there is
 * none. Call it without the threads' lock. */
const struct definition *summary_find_function(struct summary *summary, uint32_t id);

/* summary_spans.c. */
void summary_take_span(struct summary *summary, struct thread_sums *thread,
                       const struct event_sums *kind, const struct carry_event *event);

/* Notes the spans that are open at a pause. */
void summary_pause_spans(struct thread_sums *thread, uint64_t now);

/* Ends the innermost spans that a pause has left open; with `all`, every open one. */
void summary_end_spans(struct summary *summary, struct thread_sums *thread, bool all);

/* summary_pages.c. The first adds them to the summary's `tables`, once those have ended. */
void summary_put_page_samples(struct summary *summary);
void summary_free_page_samples(struct summary *summary);

/* summary_encode.c: puts all totals in the summary's `tables`. */
void summary_encode(struct summary *summary, int64_t until);

#endif
