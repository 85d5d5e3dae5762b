/* The hooked entry points of GCC's OpenMP runtime, which has no tools interface. */
#ifndef PRELOAD_OMP_GOMP_H
#define PRELOAD_OMP_GOMP_H

#include "preload/omp/spans.h"
#include "preload/runtime/hooks.h"

#pragma GCC visibility push(hidden)

/* clang-format off */
#define GOMP_LOOPS(X) \
    X(GOMP_parallel_loop_static) X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided)
#define GOMP_RUNTIME_LOOPS(X) \
    X(GOMP_parallel_loop_runtime) X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#define GOMP_SPLIT_LOOPS(X) \
    X(GOMP_parallel_loop_static_start) X(GOMP_parallel_loop_dynamic_start) \
    X(GOMP_parallel_loop_guided_start)
#define GOMP_REGIONS(X) \
    GOMP_LOOPS(X) GOMP_RUNTIME_LOOPS(X) GOMP_SPLIT_LOOPS(X) X(GOMP_parallel) \
    X(GOMP_parallel_sections) X(GOMP_parallel_reductions) X(GOMP_parallel_start) \
    X(GOMP_parallel_sections_start) X(GOMP_parallel_loop_runtime_start) X(GOMP_parallel_end)
#define GOMP_BARRIERS(X) X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end)
#define GOMP_CANCELLABLE_BARRIERS(X) \
    X(GOMP_barrier_cancel) X(GOMP_loop_end_cancel) X(GOMP_sections_end_cancel)
#define GOMP_LOCKS(X, verb) \
    X(omp_##verb##_lock) X(omp_##verb##_lock_) X(omp_##verb##_nest_lock) X(omp_##verb##_nest_lock_)
#define GOMP_WAITS(X) \
    GOMP_BARRIERS(X) GOMP_CANCELLABLE_BARRIERS(X) X(GOMP_taskwait) X(GOMP_taskwait_depend) \
    X(GOMP_taskgroup_end) X(GOMP_critical_start) X(GOMP_critical_end) X(GOMP_critical_name_start) \
    X(GOMP_critical_name_end) X(GOMP_ordered_start) X(GOMP_ordered_end) \
    GOMP_LOCKS(X, set) GOMP_LOCKS(X, unset) GOMP_LOCKS(X, test)
#define GOMP_TASKS(X) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull)
/* clang-format on */
#define GOMP_CALLS(X) GOMP_REGIONS(X) GOMP_WAITS(X) GOMP_TASKS(X)

#define AS_CALL(name) CALL_##name,
enum gomp_call { GOMP_CALLS(AS_CALL) GOMP_CALL_COUNT };

extern struct hook gomp_hooks[GOMP_CALL_COUNT];
#define NEXT_CALL(name) HOOK_NEXT(gomp_hooks[CALL_##name], wrap_##name)

/* Each file fills in its own hooks, so that a process without this tracer has no relocations. */
#define SET_HOOK(name) gomp_hooks[CALL_##name] = (struct hook){#name, .wrapper = wrap_##name};
void gomp_prepare_regions(void), gomp_prepare_waits(void), gomp_prepare_tasks(void);

/* A process may have several copies of the runtime, as Python's packages do. */
struct gomp_library {
    void *_Atomic serves; /* the hook's `next` that the rest was found for */
    bool is_gccs;         /* LLVM's has these entry points too, but reports them through OMPT */
    int (*thread_number)(void), (*thread_count)(void), (*level)(void);
    void (*barrier)(void);
    bool (*cancellable_barrier)(void), (*is_cancelled)(int construct); /* null before GCC 4.9 */
};
const struct gomp_library *gomp_library(enum gomp_call call);

/* Null if the call is only to be passed on. */
static inline struct omp_thread *gomp_thread(enum gomp_call call)
{
    return gomp_library(call)->is_gccs ? omp_thread() : NULL;
}

/* A call that ends a region's or a task's function returns to us, and gets that one's site. */
uint32_t gomp_site(const struct omp_thread *thread, const struct caller *caller);

#pragma GCC visibility pop

#endif
