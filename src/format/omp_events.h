/* What the events of the omp tracer mean. They are the same on every runtime, and a thread's spans
 * nest. All fields but `suspended` are in the begins. A begin has the site of its construct, if
 * that is known.
 *
 * TEAMS. `primary` (the tid of the thread that forked) and `level` (1 for an outermost region) name
 * a team, from its omp_fork until the primary's omp_parallel ends, which is the join. Every member
 * begins within that time. A barrier, loop or task belongs to the innermost omp_parallel around it,
 * and each member meets the team's barriers in the same order, unless the region is cancelled.
 *
 * A region of several threads ends with an omp_barrier on each. LLVM's runtime tells a worker of
 * that barrier's end only when it next wakes, and both ends are then recorded with the time of the
 * join. So in a killed process, a worker's open spans have ended if its primary's has.
 *
 * WAITS. A thread may run tasks while it waits: the wait is the span less the omp_task inside. */
#ifndef FORMAT_OMP_EVENTS_H
#define FORMAT_OMP_EVENTS_H

/* Traces hold these numbers. */
enum omp_operation {
    OMP_OP_FORK = 1,     /* the instant omp_fork: primary, level */
    OMP_OP_PARALLEL = 2, /* omp_parallel: primary, level, thread (from 0), threads */
    OMP_OP_WORK = 3,     /* omp_loop, omp_sections, omp_single, omp_masked, omp_workshare,
                          * omp_distribute, omp_taskloop: only on LLVM's runtime */

    OMP_OP_BARRIER = 4,  /* omp_barrier, explicit or implicit */
    OMP_OP_TASKWAIT = 5, /* omp_taskwait, and omp_taskgroup for the wait at a group's end */

    /* `task` is an address, which is used again once the task is over. GCC's runtime gives none,
     * and has no omp_task_create. An untied task has a span for each part, maybe on several
     * threads, and the end of each but the last has `suspended`, which is 1. */
    OMP_OP_TASK_CREATE = 6, /* the instant omp_task_create: task */
    OMP_OP_TASK = 7,        /* omp_task: task */

    /* `lock` is an address, or 0 for GCC's unnamed critical section and its ordered ones. Every
     * acquisition is recorded, so the holder is whoever acquired last. A nestable lock has as many
     * releases as acquisitions. A test that fails records nothing. */
    OMP_OP_ACQUIRE = 8, /* omp_lock_wait, omp_critical_wait, omp_ordered_wait: held from the end */
    OMP_OP_RELEASE = 9, /* the instant omp_unlock */
    OMP_OP_HELD = 10    /* omp_critical, omp_ordered: follows its wait, and its end releases */
};

#define OMP_PRIMARY_FIELD "primary"
#define OMP_LEVEL_FIELD "level"
#define OMP_THREAD_FIELD "thread"
#define OMP_THREADS_FIELD "threads"
#define OMP_TASK_FIELD "task"
#define OMP_SUSPENDED_FIELD "suspended"
#define OMP_LOCK_FIELD "lock"

#endif
