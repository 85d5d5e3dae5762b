/* A run as rows of calls, one for each thread, and the messages between them, in bounded memory.
 *
 * All are kept while they fit the limits. Beyond that, the longest calls are, and so their callers
 * too; and the messages whose receivers waited longest. Each row's bins still account for all its
 * time. Times are as in the trace. Objects share nothing. */
#ifndef ANALYSIS_TIMELINE_TIMELINE_H
#define ANALYSIS_TIMELINE_TIMELINE_H

#include <stdatomic.h>

#include "analysis/regions/regions.h"

#define TIMELINE_ROWS_MAX 4096
#define TIMELINE_OUTSIDE ACTIVITIES /* the activity of time in no span */

struct timeline_call {
    const char *name;
    enum activity activity;
    int64_t begin, end;
    uint64_t number; /* in the order of the ends */
    uint32_t row;
    bool is_unended;
};

/* A longer call goes before a shorter one, and of two equal ones the earlier. */
struct call_bound {
    int64_t length, begin;
};

static inline bool call_bound_is_before(struct call_bound a, struct call_bound b)
{
    return a.length != b.length ? a.length > b.length : a.begin < b.begin;
}

/* The calls that go before `left_out`, which leaves at most `limit`. So the order in which they
 * come makes no difference. */
struct call_choice {
    size_t limit;
    uint64_t offered;
    struct call_bound left_out; /* the first that is not kept; its length is -1 if all are */
    VEC(struct timeline_call) list;
};

static inline void call_choice_tighten(struct call_choice *choice, struct call_bound bound)
{
    if (call_bound_is_before(bound, choice->left_out))
        choice->left_out = bound;
}

struct timeline_bin {
    uint64_t time[TIMELINE_OUTSIDE + 1]; /* by the activity of the innermost span */
    const char *chief; /* the span that is innermost for longest; null if none ever is */
};

struct timeline_row {
    const struct thread *thread;
    int64_t begin, end;
    uint64_t call_count, kept_count;
    struct timeline_bin *bins;
};

struct timeline_message {
    uint32_t from_row, to_row; /* from 1; 0 for a thread that has no row */
    int64_t from_rank, to_rank, sent, received, bytes, tag;
    int64_t waited; /* by its receiver */
};

struct message_choice {
    size_t limit;
    uint64_t offered;
    int64_t least_wait; /* that one must have to be kept */
    VEC(struct timeline_message) list;
};

/* Set the three limits of a zeroed one. It must not move, nor outlive its profile. */
struct timeline {
    struct call_choice calls;       /* by row and begin, a caller before its callees */
    struct message_choice messages; /* the longest wait first */
    size_t bin_limit;               /* for all rows together */

    VEC(struct timeline_row) rows; /* in the order of the profile's threads */
    uint64_t thread_count;         /* that have spans, with or without a row */
    int64_t start, end;
    size_t bin_count; /* of each row, from the start */
    uint64_t bin_length;

    /* While it is read. */
    const struct region_profile *profile;
    struct region_watcher watcher;
    bool has_failed;
    size_t rows_per_process;
    const struct process *last_with_row; /* by rank; null if all may have one */
    _Atomic int64_t left_out; /* the length in `calls`, for the threads that are reading */
    struct table row_numbers; /* by thread */
};

/* Does regions_read, and follows it. All workers call it. This and the next give false when out of
 * memory. */
bool timeline_read(struct timeline *timeline, struct region_profile *profile);

/* Then adds the messages that have both sides, and a row for at least one. All workers call it. */
bool timeline_read_messages(struct timeline *timeline);

/* The next three are for those two. The first gives false when out of memory, and keeps up to twice
 * the limit until the second. The third brings all workers' rows and calls to worker 0. */
bool call_choice_offer(struct call_choice *choice, const struct timeline_call *call);
void call_choice_settle(struct call_choice *choice);
bool timeline_gather(struct timeline *timeline, struct workers *workers);

/* From 1; 0 if it has none. */
static inline uint32_t timeline_row_of(const struct timeline *timeline, const struct thread *thread)
{
    return (uint32_t)(uintptr_t)table_get(&timeline->row_numbers, (uintptr_t)thread);
}

void timeline_free(struct timeline *timeline);

#endif
