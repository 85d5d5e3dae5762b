/* The state of one pass over the events, which the files of this folder share. */
#ifndef ANALYSIS_WAITS_SEARCH_H
#define ANALYSIS_WAITS_SEARCH_H

#include "analysis/common/process_ends.h"
#include "analysis/messages/messages.h"
#include "analysis/waits/path_tree.h"
#include "analysis/waits/thread_calls.h"
#include "analysis/waits/waits.h"

/* What a thread has waited in an OpenMP barrier or taskwait before the tasks that it ran there. */
struct idle_time {
    uint64_t ns;
    struct waiter *cause;
};

/* A thread. */
struct waiter {
    const struct thread *thread;
    uint64_t clock;     /* equal for those whose times have no error between them */
    bool is_wanted;     /* by the filter */
    bool has_calls;     /* of MPI, OpenMP or pthreads */
    bool is_rank;       /* it is the one that stands for its rank: the first to call MPI */
    bool has_finalized; /* so `end` stays */
    int64_t begin, end; /* of its time in the run */

    /* For call_queue.c. */
    struct sync_call *open, *head, *tail;
    struct waiter *next_ready;
    bool is_ready;
    uint64_t ideal_wait; /* what it would have waited so far on an ideal network */
    struct hop *path;

    /* For mpi_waits.c. */
    bool has_mpi;
    unsigned mpi_depth;
    struct {
        const struct definition *definition;
        uint32_t stack;
        int64_t start;
    } entered; /* its latest call */
    int64_t left_mpi;
    uint64_t useful; /* its time outside MPI, up to then */
    struct sync_call *probe;
    int64_t probed_comm, probed_peer, probed_tag;

    /* For thread_waits.c. */
    call_stack_t thread_calls;
    VEC(struct idle_time) idle; /* for each of those that may run tasks */
    int64_t blamed_until;       /* its wait for a lock is counted up to here */

    /* From open_waits.c: it still waits when the trace ends. */
    bool is_blocked;
    struct waiter *blocked_by;

    /* For root_causes.c, at the time that it has swept to. */
    struct waiter *awaited;
    uint64_t load; /* how many wanted threads wait for it, directly or not */
    int64_t loaded_since;
    struct wait_cause cause;
};

/* The start or end of a wait. */
struct wait_link {
    int64_t time;
    struct waiter *waiter, *cause;
    bool is_start;
};

struct rank_state {
    struct waiter *main;
    bool is_out; /* of all further collectives: its count of them is not known */
};

struct search {
    struct waits *result;
    const struct filter *filter;
    int64_t from, until;
    bool wants_path, has_failed;
    struct process_end *ends; /* by process */

    struct waiter *waiters, *current;
    size_t waiter_count;
    struct table by_thread, by_tid;

    struct table rows; /* the place of each wait in the result, plus 1 */
    size_t stretch_limit;
    uint64_t random;
    bool has_unknown_clocks, has_folded_rows;

    VEC(struct wait_link) links;
    int64_t swept_until;
    uint64_t unfollowed_ns; /* of waits that were known too late to follow their chains */

    struct pool calls, edges;
    struct waiter *ready;
    size_t queued;
    int64_t given_up; /* calls that ended before this are replayed without unknown partners */
    uint64_t forced;  /* calls that were replayed without all of their partners */
    struct path_tree tree;

    struct messages messages;
    struct rank_state *ranks;  /* by index */
    const char *standard_send; /* the latest name that was found not to be synchronous */
    uint64_t unpaired, raced;
    bool has_mpi_threads;

    int64_t now; /* the time of the event that collectives.c has */
    struct pool collectives, parts;
    struct table groups, members, open_collectives, collective_requests;
    uint64_t ranks_out, partial_collectives;

    struct call_decoder thread_decoder;
    struct table meetings; /* by team or object */
};

/* Passes on whether an allocation has succeeded, and remembers a failure. */
static inline bool search_check(struct search *search, bool has_memory)
{
    search->has_failed |= !has_memory;
    return has_memory;
}

static inline int64_t search_end_time(const struct search *search, const struct waiter *waiter)
{
    return search->ends[waiter->thread->process->index].time;
}

static inline bool is_stopped_early(const struct search *search, const struct process *process)
{
    return !search->ends[process->index].is_replaced &&
           (process->info.ending != LITL_ENDING_FINISHED || process->info.signal);
}

/* The part of a stretch that lies within the filter's times. */
static inline struct stretch search_clip(const struct search *search, const struct waiter *waiter,
                                         int64_t start, int64_t end)
{
    start = MAX(start, search->from);
    end = MIN(end, search->until);
    return (struct stretch){waiter->thread, start, end, ns_between(start, end)};
}

/* What a wait is counted under. The cause may be null. */
struct wait_key {
    enum wait_kind kind;
    struct waiter *waiter, *cause;
    const struct definition *definition;
    uint32_t stack;
};

/* totals.c. `ns` is what the thread waited between the two times; UINT64_MAX for all of it. */
void totals_add(struct search *search, const struct wait_key *key, int64_t start, int64_t end,
                uint64_t ns);
void totals_finish(struct search *search);

/* root_causes.c. The first follows the chain of a wait, which must be clipped; the second does not.
 */
void root_causes_add(struct search *search, struct waiter *waiter, struct waiter *cause,
                     int64_t start, int64_t end);
void root_causes_charge(struct search *search, struct waiter *root, struct stretch stretch);
void root_causes_finish(struct search *search);

/* mpi_waits.c. It sets the hooks of `search->messages`, whose events go to `search->current`. */
bool mpi_waits_open(struct search *search, const struct trace_set *set);
void mpi_waits_finish(struct search *search);

/* The current thread's open call, which it opens for this one if need be. Null when out of memory.
 */
struct sync_call *mpi_waits_call(struct search *search, const struct traced_call *call);

/* collectives.c. */
enum wait_kind collective_wait_kind(unsigned operation);
void collectives_take(struct search *search, const struct mpi_rank *rank, const litl_event_t *event,
                      struct traced_call *call);
void collectives_skip(struct search *search, const struct mpi_rank *rank,
                      const struct traced_call *call); /* takes an MPI_OP_SKIPPED */
void collectives_drop_rank(struct search *search, const struct mpi_rank *rank);
void collectives_finish(struct search *search);
void collectives_free(struct search *search);

/* thread_waits.c: takes an event of the omp or pthread tracer. */
void thread_waits_take(struct search *search, struct waiter *waiter, const litl_event_t *event);
void thread_waits_free(struct search *search);

/* open_waits.c, after mpi_waits_finish. Gives how many calls never returned. */
size_t open_waits_add(struct search *search, struct trace_set *set);

/* efficiency.c, once all calls are replayed. It also settles each thread's `begin` and `end`. */
void efficiency_find(struct search *search);

#endif
