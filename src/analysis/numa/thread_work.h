/* Which threads of a process worked on which nodes, from its page samples up to a chosen one. */
#ifndef ANALYSIS_NUMA_THREAD_WORK_H
#define ANALYSIS_NUMA_THREAD_WORK_H

#include "analysis/numa/nodes.h"
#include "read/page_samples.h"

/* What one thread did between two samples. */
struct stint {
    uint64_t tid, cpu_time;
    int64_t from, until;
    node_set allowed; /* 0 if not known */
    unsigned node;    /* where it was at the end; may be NO_NODE */
};

/* A zeroed one is empty. */
struct thread_work {
    VEC(struct stint) stints; /* by thread, and then by time */
};

/* The threads that had at least a tenth of the busiest one's CPU time. Each counts on the node
 * that it is bound to, or else on that where it had the most. */
struct team {
    uint64_t threads, unbound; /* the second may run on several nodes */
    uint64_t by_node[NODES_MAX];
    node_set nodes, allowed;
    bool has_unknown_binding;
};

/* `machine` may be null. Returns 0 or a failure, which it has reported. Free it in either case. */
int thread_work_read(struct thread_work *work, struct process *process,
                     const struct page_sample *last, const struct machine *machine,
                     struct report *report);
void thread_work_free(struct thread_work *work);

/* It counts only the CPU time that was surely spent after `since`. */
struct team thread_work_team(const struct thread_work *work, int64_t since);

/* The node that the thread counts on; NO_NODE if no sample tells. */
unsigned thread_work_home(const struct thread_work *work, uint64_t tid);

#endif
