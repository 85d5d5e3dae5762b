/* The part of the OpenMP tools interface that we use. OpenMP 5 fixes these numbers and layouts, so
 * the build needs no runtime's header. */
#ifndef PRELOAD_OMP_OMPT_H
#define PRELOAD_OMP_OMPT_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

enum ompt_callback {
    OMPT_THREAD_END = 2,
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_CONTROL_TOOL = 11,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_MUTEX_RELEASED = 17,
    OMPT_WORK = 20,
    OMPT_MASKED = 21,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
    OMPT_NEST_LOCK = 28,
    OMPT_CALLBACK_LIMIT = 64
};

enum { OMPT_BEGIN = 1 };                                /* ompt_scope_endpoint_t */
enum { OMPT_INITIAL_TASK = 1, OMPT_EXPLICIT_TASK = 4 }; /* ompt_task_flag_t */
enum { OMPT_COMPLETE = 1, OMPT_YIELD, OMPT_CANCEL, OMPT_DETACH, OMPT_SWITCH = 7 };
enum { OMPT_TASKWAIT = 5, OMPT_TASKGROUP, OMPT_REDUCTION }; /* the other regions are barriers */
enum {
    OMPT_SECTIONS = 2,
    OMPT_SINGLE,
    OMPT_SINGLE_OTHER,
    OMPT_WORKSHARE,
    OMPT_DISTRIBUTE,
    OMPT_TASKLOOP,
    OMPT_SCOPE
}; /* the other kinds of work are loops */
enum {
    OMPT_LOCK = 1,
    OMPT_TEST_LOCK,
    OMPT_NESTABLE,
    OMPT_TEST_NESTABLE,
    OMPT_CRITICAL,
    OMPT_ATOMIC,
    OMPT_ORDERED
};
enum { OMPT_LEAGUE = 0x40000000 }; /* ompt_parallel_flag_t */
enum { OMPT_NO_TOOL = -2 };        /* from omp_control_tool */

typedef void *ompt_lookup_fn(const char *name);

struct ompt_tool {
    int (*initialize)(ompt_lookup_fn *lookup, int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
};

/* Ours, and another tool's for the same events, which ours call. Each ompt_data_t is left to it. */
extern void *ompt_callbacks[OMPT_CALLBACK_LIMIT], *ompt_other_callbacks[OMPT_CALLBACK_LIMIT];

void ompt_prepare_callbacks(ompt_lookup_fn *lookup);

#pragma GCC visibility pop

#endif
