/* What the files fold*.c share.
 *
 * Folding has two stages. A scan reads a thread's records under that thread's lock, pairs its
 * spans, and queues those events that are the process's. A merge takes all queues by time, under
 * the fold's lock, which comes first. So threads do most of the work side by side, each in its own
 * cache. */
#ifndef RECORD_FOLD_THREAD_H
#define RECORD_FOLD_THREAD_H

#include "format/scale_span.h"
#include "record/fold.h"
#include "record/lane.h"

/* In the `size` of a queue's item: `address` more items follow, which hold a queued_event. */
#define QUEUED_EVENT (CARRY_BRIEF_FREE - 1)

struct queued_event {
    struct carry_event event, begin; /* the second has no thread if there is none */
};

#define PART_ITEMS 8190 /* a segment of frees, and what may wait before it */

struct queue_part {
    struct queue_part *next;
    size_t count, capacity;
    size_t first_brief; /* from here on it has only briefs, of one heap */
    _Alignas(32) struct carry_brief items[];
};

struct queue {
    struct queue_part *first, *last;
    size_t count; /* of items */
};

struct fold_thread {
    struct lock lock;
    struct fold *fold;
    struct carry_thread *carried;
    struct lane *lanes[LEVELS];
    unsigned lane_count; /* changing these takes both locks */
    struct queue queue;
    int64_t latest; /* of the events that are scanned; any that is not is no earlier */
    bool has_flushed;
    struct scan_memory *memory;
    uint64_t scale_version;
    struct scale scale;

    /* Under the fold's lock. */
    struct fold_thread *next;
    struct queue taken;
    size_t merged;   /* items of the first part */
    int64_t horizon; /* up to which all its events have been taken */
    unsigned quiet_merges;
    bool has_ended;
    struct fold_thread *heirs[2]; /* in a merge's heap */
    int64_t next_time;
};

#define MERGED_AT_ONCE 256

struct fold {
    struct trace *trace;
    bool is_observed; /* by a summary, so no event may be left out */
    atomic_uint thread_count;
    atomic_size_t lost; /* for lack of memory, and not yet told to the carry */

    /* Under the fold's lock. It lies here to keep the locks off the line that all threads read. */
    struct carry_brief merged[MERGED_AT_ONCE];

    struct lock spare_lock; /* comes last */
    struct queue_part *spare;
    size_t spare_count;

    struct lock lock;
    struct carry *carry;
    struct fold_thread *threads;
    size_t lane_count, ended_count;
    int64_t latest; /* of all threads, as last seen */
};

/* Zeroed memory that a forked child does not get. */
void *fold_allocate(void *unused, size_t size);
void fold_release(void *unused, void *memory, size_t size);

/* Room for at least one more item, or `count`, at the end of its last part. Null, with a loss
 * counted, when out of memory. */
struct queue_part *queue_reserve(struct fold_thread *thread, size_t count);
void queue_event(struct fold_thread *thread, const struct carry_event *event,
                 const struct carry_event *begin);
void queue_free(struct fold *fold, struct queue *queue);

/* These need the fold's lock, and the first the thread's too. */
void merge_take_queue(struct fold_thread *thread);
void merge_until(struct fold *fold, int64_t last);

/* Records that lie end to end. `scale` is null unless they are in ticks. */
struct record_run {
    const uint8_t *at, *end;
    const struct scale *scale;
};

/* The size of the first record; 0 if there is none, or the program has written over its head. */
ALWAYS_INLINE size_t run_record_size(const uint8_t *at, const uint8_t *end)
{
    size_t left = (size_t)(end - at);

    if (left < RECORD_REGULAR_HEAD || left < record_head_size(at[RECORD_TYPE]))
        return 0;
    size_t head = record_head_size(at[RECORD_TYPE]), payload = record_payload_size(at);
    return payload <= left - head ? head + payload : 0;
}

static inline int64_t run_time(const struct record_run *run, const uint8_t *record)
{
    const struct scale_piece *piece =
        run->scale ? &run->scale->pieces[run->scale->count - 1] : NULL;
    uint64_t time = record_time(record);

    if (piece && time < piece->tick)
        return scale_time(run->scale, time);
    return (int64_t)(piece ? (uint64_t)piece->time + scale_span(time - piece->tick, piece->rate)
                           : time);
}

/* Sets all but the time and the thread. False unless it is a named event or a heap's. */
bool record_to_event(const uint8_t *record, uint64_t words[RECORD_MAX_WORDS],
                     struct carry_event *event);

/* The rest need the thread's lock. This moves the run past its whole records, and counts them. */
uint32_t scan_run(struct fold_thread *thread, struct record_run *run);
uint32_t summary_scan_run(struct fold_thread *thread, struct record_run *run); /* if observed */
void scan_free_memory(struct fold_thread *thread);

#define SEEN_BITS 12

/* A zeroed one is ready. */
struct call_filter {
    uint32_t heap; /* of the thread's latest briefs */
    unsigned rests;
    uint64_t heads[2];                  /* of that heap's plain free and allocation */
    uint64_t kept[PART_ITEMS / 64 + 1]; /* a bit for each brief */
    uint64_t seen[1 << SEEN_BITS];      /* addresses */
};

/* Queues the run's plain allocations and frees from `at` on, and gives the first other record. Adds
 * their number to `count`, and leaves `last` at the last of them. */
const uint8_t *calls_take(struct call_filter *filter, struct fold_thread *thread,
                          const struct record_run *run, const uint8_t *at, uint32_t *count,
                          const uint8_t **last);
void calls_filter(struct call_filter *filter, struct fold_thread *thread,
                  const struct scale *scale);

/* Scans all its lanes' committed records up to a time, while their owner may be recording. */
void fold_thread_catch_up(struct fold_thread *thread, int64_t last);

/* Where a segment's records end that will stay as they are. */
const uint8_t *fold_settled_end(struct lane *lane, const struct side_segment *segment);

/* Merges if the thread's queue has become long enough. Call it with no lock of the fold's. */
void fold_merge_if_due(struct fold_thread *thread, size_t queued);

#endif
