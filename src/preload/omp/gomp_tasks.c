/* Tasks on GCC's runtime, whose time would else pass for waiting in the barrier that runs them.
 *
 * The runtime copies and changes a task's data, so nothing of ours can travel in it. Each task
 * function gets a numbered stand-in instead. */
#include "config.h"

#include <errno.h>

#include "preload/omp/gomp.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/stack.h"

typedef void task_fn(void *data);

#define TIMES_4(X, digits) X(digits##0) X(digits##1) X(digits##2) X(digits##3)
#define TIMES_8(X, digits) TIMES_4(X, digits) X(digits##4) X(digits##5) X(digits##6) X(digits##7)
/* clang-format off */
#define TIMES_64(X, digits) \
    TIMES_8(X, digits##0) TIMES_8(X, digits##1) TIMES_8(X, digits##2) TIMES_8(X, digits##3) \
    TIMES_8(X, digits##4) TIMES_8(X, digits##5) TIMES_8(X, digits##6) TIMES_8(X, digits##7)
#define EACH_OCTAL(X) TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03)
/* clang-format on */

static task_fn *_Atomic functions[256];

static __attribute__((noinline)) void run_task(void *data, unsigned number)
{
    task_fn *function = functions[number];
    struct omp_thread *thread = omp_is_wanted() ? omp_thread() : NULL;
    struct omp_span *span =
        thread ? omp_open(thread, OMP_UNNAMED_TASK, 0, stack_of_address((uintptr_t)function + 1))
               : NULL;

    function(data);
    if (thread)
        omp_close(thread, span);
}

#define STAND_IN(number)                 \
    static void run_##number(void *data) \
    {                                    \
        run_task(data, number);          \
    }
EACH_OCTAL(STAND_IN)

static task_fn *stand_ins[COUNT_OF(functions)];

static task_fn *stand_in_for(enum gomp_call call, task_fn *function)
{
    static atomic_bool given;

    if (!gomp_library(call)->is_gccs || !omp_is_wanted())
        return function;
    for (size_t probe = 0; probe < COUNT_OF(functions); probe++) {
        size_t number = ((uintptr_t)function / 16 + probe) % COUNT_OF(functions);
        task_fn *found = functions[number];

        if ((!found && atomic_compare_exchange_strong(&functions[number], &found, function)) ||
            found == function)
            return stand_ins[number];
    }
    unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                "has more than the 256 that can be traced of", "OpenMP task directives");
    return function;
}

/* An older compiler passes fewer arguments, and its flags keep the runtime from the rest. */
static void wrap_GOMP_task(task_fn *function, void *data, void *copy, long size, long alignment,
                           bool is_deferred, unsigned flags, void *depends, int priority,
                           void *detach)
{
    NEXT_CALL(GOMP_task)
    (stand_in_for(CALL_GOMP_task, function), data, copy, size, alignment, is_deferred, flags,
     depends, priority, detach);
}

/* Unless it has this flag, the call also waits for its tasks. */
#define NO_GROUP (1u << 11)

#define WRAP_TASKLOOP(name, type)                                                                 \
    static void wrap_##name(task_fn *function, void *data, void *copy, long size, long alignment, \
                            unsigned flags, unsigned long count, int priority, type start,        \
                            type end, type step)                                                  \
    {                                                                                             \
        struct omp_thread *thread = flags & NO_GROUP ? NULL : gomp_thread(CALL_##name);           \
                                                                                                  \
        function = stand_in_for(CALL_##name, function);                                           \
        if (!thread) {                                                                            \
            NEXT_CALL(name)                                                                       \
            (function, data, copy, size, alignment, flags, count, priority, start, end, step);    \
            return;                                                                               \
        }                                                                                         \
        struct omp_span *wait = omp_open(thread, OMP_TASKGROUP, 0, gomp_site(thread, &CALLER())); \
        NEXT_CALL(name)                                                                           \
        (function, data, copy, size, alignment, flags, count, priority, start, end, step);        \
        omp_close(thread, wait);                                                                  \
    }
WRAP_TASKLOOP(GOMP_taskloop, long)
WRAP_TASKLOOP(GOMP_taskloop_ull, unsigned long long)

void gomp_prepare_tasks(void)
{
#define SET_STAND_IN(number) stand_ins[number] = run_##number;
    EACH_OCTAL(SET_STAND_IN)
    GOMP_TASKS(SET_HOOK)
}
