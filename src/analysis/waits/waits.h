/* Who waited for whom, the critical path, and the POP efficiencies, from one pass over a trace set.
 *
 * It reads all processes whatever the filter says, since a wait has two sides. The filter chooses
 * whose waits count, and clips all figures to its times. Memory follows threads, call sites and
 * messages in flight. Objects share nothing, so different threads may use different ones. */
#ifndef ANALYSIS_WAITS_WAITS_H
#define ANALYSIS_WAITS_WAITS_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/waits/work.h"

enum wait_kind {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_BARRIER,
    WAIT_N_BY_N,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_LATE_POST,
    WAIT_EARLY_WAIT,
    WAIT_WINDOW_LOCK,
    WAIT_FINALIZE, /* the last of MPI's, whose cause is a rank; that of the rest is a thread */
    WAIT_OMP_BARRIER,
    WAIT_OMP_TASKS,
    WAIT_OMP_LOCK,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_SEMAPHORE,
    WAIT_CONDITION,
    WAIT_THREAD_BARRIER,
    WAIT_JOIN,
    WAIT_KINDS
};

extern const struct wait_name {
    const char *key, *words; /* "late_sender", "late sender" */
} wait_names[WAIT_KINDS];

/* All waits of one kind, of one thread at one call site, for one other thread. */
struct wait_record {
    enum wait_kind kind;
    const struct thread *thread, *cause; /* the second is null if it is not known */
    const char *call;
    uint32_t stack; /* for call_site */
    uint64_t ns, count, longest_ns;
    int64_t longest_start;
};

/* A thread that others waited for, directly or through a chain, while it was not waiting itself. */
struct wait_cause {
    const struct thread *thread;
    uint64_t ns;                   /* of their waits */
    VEC(struct stretch) stretches; /* when, for the first cause alone: give these to work_find */
    bool is_sampled; /* there were too many, so the shares of its work are estimates */
};

/* Of one job: the largest, if there are several. The five are in millionths, as UNIT_SHARE is. */
struct efficiency {
    bool is_known;  /* the first three are */
    bool has_ideal; /* the last two are as well */
    uint64_t parallel, load_balance, communication, serialisation, transfer;
    uint64_t rank_count, run_ns, ideal_ns, mean_useful_ns, most_useful_ns;
};

/* A zeroed one is empty. It must not outlive the trace set. */
struct waits {
    VEC(struct wait_record) list;        /* the longest first */
    VEC(struct wait_cause) causes;       /* the same */
    VEC(const struct thread *) deadlock; /* the cycle in which the trace ends; it has no cause */
    uint64_t ns, kind_ns[WAIT_KINDS];
    uint64_t thread_ns;    /* the total that shares are of, as regions_read gives it */
    bool has_thread_ns;    /* else it is for the caller to set. Every worker knows this one */
    uint64_t uncertain_ns; /* in none of those: waits that the clocks' error could explain */
    struct efficiency efficiency;

    VEC(struct stretch) path; /* the critical one, if asked for, from its start */
    uint64_t path_ns;
    bool is_path_sampled;

    struct work_list works; /* for the caller to find: those of the path, or of the first cause */

    bool has_calls; /* of MPI, OpenMP or pthreads */
    unsigned gaps;  /* a bit for each enum gap */
    struct notes notes;
};

/* With the path, it finds no `causes`. Damage goes to the set's report. Returns 0 or -ENOMEM; free
 * it either way. */
int waits_find(struct waits *waits, struct trace_set *set, const struct filter *filter,
               bool wants_path);
void waits_free(struct waits *waits);

#endif
