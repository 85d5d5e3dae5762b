/* The state of one worker in its pass over the events, which the files of this folder share.
 *
 * Within a round things become known in an order that depends on the number of workers. So whatever
 * they add to is a sum, or a maximum whose ties go by the threads' numbers. */
#ifndef ANALYSIS_WAITS_SEARCH_H
#define ANALYSIS_WAITS_SEARCH_H

#include "analysis/common/process_ends.h"
#include "analysis/filter/kept_window.h"
#include "analysis/waits/pool.h"
#include "analysis/waits/rounds.h"
#include "analysis/waits/thread_calls.h"
#include "analysis/waits/waits.h"

#define NO_THREAD UINT32_MAX

enum {
    RECORD_OF_TOTALS = RECORD_OF_CALLER,
    RECORD_OF_MOVED_SEND, /* this and the next: moved_sends.h */
    RECORD_OF_SEND_NEED,
    RECORD_OF_GROUP, /* this and the next two: collective_homes.c */
    RECORD_OF_ARRIVALS,
    RECORD_OF_COLLECTIVE,
    RECORD_OF_LOCK, /* this and the next: window_locks.c */
    RECORD_OF_HOLDER,
    RECORD_OF_WAIT, /* root_causes.c */
    RECORD_OF_CALL, /* this and the rest: call_replay.h */
    RECORD_OF_EDGE,
    RECORD_OF_PART,
    RECORD_OF_BEGIN,
    RECORD_OF_GATE,
    RECORD_OF_JOIN,
    RECORD_OF_ACTIVITY
};

/* What a thread has waited in an OpenMP barrier or taskwait before the tasks that it ran there. */
struct idle_time {
    uint64_t ns;
    struct waiter *cause;
};

/* What worker 0 gets to know of every thread. */
struct thread_summary {
    int64_t begin, end; /* of its time in the run */
    int64_t left_mpi;
    uint64_t useful; /* its time outside MPI, up to then */
    int64_t first_time;
    uint64_t caused_ns, caused_stretches; /* only in the end */
    unsigned mpi_depth;
    uint8_t open_tracer, open_operation; /* of its open call, when it is handed over */
    bool has_events, has_spans;
    bool has_calls;     /* of MPI, OpenMP or pthreads */
    bool is_rank;       /* it is the one that stands for its rank: the first to call MPI */
    bool communicates;  /* by MPI */
    bool has_finalized; /* so `end` stays */
};

/* A thread. Every worker has all of them, in the set's order, but follows only its own. */
struct waiter {
    const struct thread *thread;
    uint32_t index;
    unsigned owner, replayer; /* workers */
    bool is_replayed_here;
    bool is_wanted; /* by the filter */
    uint64_t clock; /* equal for those whose times have no error between them */
    struct thread_summary is;

    /* For sync_calls.c. */
    struct sync_call *open;
    uint32_t call_count;
    int64_t told_begin;

    /* For totals.c. */
    struct table rows;

    /* For mpi_waits.c. */
    struct mpi_rank *rank; /* null until it calls MPI */
    struct {
        const struct definition *definition;
        uint32_t stack;
        int64_t start;
    } entered; /* its latest call */
    struct sync_call *probe;
    bool has_spun; /* it has just polled in vain, with next to no work between the polls */
    int64_t spin_start, spin_end;
    int64_t probed_comm, probed_peer, probed_tag;

    /* For call_plans.h, by the tags of its stream. */
    VEC(struct call_plan) plans;
    size_t plans_wanted;

    /* For collectives.c: its latest membership. */
    struct member *member;

    /* For thread_waits.c. */
    call_stack_t thread_calls;
    VEC(struct idle_time) idle; /* for each of those that may run tasks */
    int64_t blamed_until;       /* its wait for a lock is counted up to here */

    /* On worker 0: from open_waits.c, that it still waits when the trace ends; and from the replay,
     * what it would have waited on an ideal network. */
    bool is_blocked, is_deadlocked;
    struct waiter *blocked_by;
    uint64_t ideal_wait;
};

/* What the workers add up between rounds. */
struct search_totals {
    uint32_t type;
    bool has_unknown_clocks, has_folded_rows, has_gaps;
    uint64_t calls, waits, rows, ns, uncertain_ns;
    uint64_t stretches, stretch_ns;
    uint64_t unfollowed_ns; /* of waits that were known too late to follow their chains */
    uint64_t forced;        /* calls that were replayed without all of their partners */
    uint64_t unpaired, uncounted, raced, partial_collectives;

    /* Not since the start, but now. */
    uint64_t busy_ns, sweep_ns; /* for sweep_shares.c */
    uint64_t unswept;
    int64_t unswept_from, unswept_until;
    int64_t unsettled_from; /* a wait that is not known yet may start here */
};

/* How far the run had got when a count had been reached. */
struct milestone {
    uint64_t count;
    int64_t time;
};

typedef VEC(struct milestone) milestones_t;

/* What a wait is counted under. The cause may be null. */
struct wait_key {
    enum wait_kind kind;
    struct waiter *waiter, *cause;
    const struct definition *definition;
    uint32_t stack;
};

struct batched_wait {
    struct wait_key key;
    int64_t start;
    uint64_t ns;
};

struct search {
    struct rounds rounds;
    struct waits *result; /* null but on worker 0 */
    const struct filter *filter;
    int64_t from, until;
    bool is_clipped;     /* one of those is set */
    int64_t useful_from; /* `from`, or later if it is not known until then who is inside MPI */
    struct kept_window kept;
    bool wants_path, has_one_replayer;
    struct process_end *ends; /* by process */

    struct waiter *waiters, *current;
    size_t waiter_count;
    VEC(struct waiter *) own;
    struct table by_thread, by_tid;
    struct waiter **mains; /* by rank */

    /* On worker 0: the thread whose call completed a deadlock, or null; and when. */
    const struct waiter *last_to_block;
    int64_t deadlock_time;

    uint64_t round;
    struct search_totals totals, agreed; /* this worker's; and all workers' before this round */
    milestones_t call_milestones, wait_milestones;
    int64_t given_up; /* calls that ended before this are replayed without unknown partners */
    uint64_t busy_from, sweep_ns; /* of this round, by rounds_busy_ns */
    unsigned worker_count;
    struct packet *later; /* by worker: what it is to replay or sweep after this round */

    struct pool calls, dependencies, rows;
    uint64_t plan_stamp; /* for call_plans.h */
    struct collectives *collectives;
    struct root_causes *causes;
    struct call_replay *replay;
    struct windows *windows;   /* null until one is used */
    const char *standard_send; /* the latest name that was found not to be synchronous */

    struct call_decoder thread_decoder;
    struct table meetings; /* by team or object */

    struct batched_wait batch[32]; /* that are not in their rows yet */
    size_t batch_count;
};

/* Passes on whether an allocation has succeeded, and remembers a failure. */
static inline bool search_check(struct search *search, bool has_memory)
{
    if (unlikely(!has_memory))
        search->rounds.has_failed = true;
    return has_memory;
}

static inline struct waiter *search_waiter(struct search *search, const struct thread *thread)
{
    if (unlikely(!search->current || search->current->thread != thread))
        search->current = table_get(&search->by_thread, (uintptr_t)thread);
    return search->current;
}

static inline int64_t search_end_time(const struct search *search, const struct waiter *waiter)
{
    return search->ends[waiter->thread->process->index].time;
}

static inline bool is_stopped_early(const struct search *search, const struct process *process)
{
    return !search->ends[process->index].is_replaced &&
           (process->info.ending != LITL_ENDING_FINISHED || process->info.signal ||
            process->kept.has_until);
}

/* The part of a stretch that lies within the filter's times. */
static inline struct stretch search_clip(const struct search *search, const struct waiter *waiter,
                                         int64_t start, int64_t end)
{
    start = MAX(start, search->from);
    end = MIN(end, search->until);
    return (struct stretch){waiter->thread, start, end, ns_between(start, end)};
}

/* The same for the efficiencies. */
static inline uint64_t search_useful_ns(const struct search *search, int64_t start, int64_t end)
{
    return ns_between(MAX(start, search->useful_from), MIN(end, search->until));
}

/* totals.c. `ns` is what the thread waited between the two times. */
void totals_add(struct search *search, const struct wait_key *key, int64_t start, int64_t end,
                uint64_t ns);
void totals_add_whole(struct search *search, const struct wait_key *key, int64_t start,
                      int64_t end);
/* For a wait that has a root cause only until a deadlock is complete. */
void totals_add_deadlocked(struct search *search, const struct wait_key *key, int64_t start,
                           int64_t end, int64_t deadlock_time);
/* Polling is no wait, but those who wait for the thread meanwhile wait for its partner. */
void totals_add_spin(struct search *search, const struct wait_key *key, int64_t start, int64_t end);
void totals_end_batch(struct search *search); /* before the workers agree */
void totals_put_rows(const struct search *search, struct packet *packet);
void totals_take_rows(struct search *search, struct packet *packet);
void totals_sort(struct waits *waits);

/* mpi_waits.c. It sets the hooks of the messages, whose events go to `search->current`. */
message_fn mpi_waits_take_message;
void mpi_waits_set_hooks(struct search *search);
void mpi_waits_finish(struct search *search);

/* plain_calls.c: a quick way for the usual calls. */
void plain_calls_take(void *search, struct stream_reader *reader, size_t count);

/* thread_waits.c: takes an event of the omp or pthread tracer. */
void thread_waits_take(struct search *search, struct waiter *waiter, const litl_event_t *event);
void thread_waits_free(struct search *search);

/* search_rounds.c. The last two exchange, and give false after a failure. */
void search_take_record(void *search, struct packet *packet, unsigned sender);
bool search_read_all(struct search *search);
bool search_finish(struct search *search); /* ends the calls that are open */

/* These three exchange, and give false after a failure. The first leaves every thread's summary on
 * worker 0. The second, of open_waits.c, tells it how many calls never returned. */
bool gather_threads(struct search *search);
bool open_waits_add(struct search *search, size_t *count);
bool gather_result(struct search *search, bool *knows_thread_ns);

/* The rest is for worker 0. efficiency.c also settles each thread's `begin` and `end`. */
void efficiency_find(struct search *search);
bool has_mpi_threads(const struct search *search); /* a rank has several that communicate */

/* wait_notes.c. The first is the end of a chain of calls that never returned; in a deadlock, any
 * thread of the cycle. */
const struct waiter *hang_cause(const struct search *search, const struct waiter *waiter);
void wait_notes_on_ends(const struct search *search, size_t unended);
void wait_notes_on_figures(const struct search *search);

#endif
