/* Barriers, waits for tasks, critical and ordered sections, and locks, on GCC's runtime.
 *
 * A call that is passed on is a jump, so that LLVM's runtime finds the program's return address. */
#include "config.h"

#include "preload/omp/gomp.h"

/* Null if the call is only to be passed on. */
static struct omp_span *begin_wait(enum gomp_call call, struct caller caller, enum omp_event event,
                                   void *object)
{
    struct omp_thread *thread = gomp_thread(call);

    if (!thread || (event == OMP_BARRIER && !omp_find(thread, OMP_PARALLEL)))
        return NULL;
    return omp_open(thread, event, (uintptr_t)object, gomp_site(thread, &caller));
}

#define WRAP_WAIT(name, event, afterwards, parameter, argument, object)           \
    static void wrap_##name(parameter)                                            \
    {                                                                             \
        struct omp_span *wait = begin_wait(CALL_##name, CALLER(), event, object); \
                                                                                  \
        if (!wait) {                                                              \
            NEXT_CALL(name)(argument);                                            \
            return;                                                               \
        }                                                                         \
        NEXT_CALL(name)(argument);                                                \
        afterwards(omp_own_thread, wait);                                         \
    }
#define WRAP_BARRIER(name) WRAP_WAIT(name, OMP_BARRIER, omp_close, void, , NULL)
#define WRAP_SET(name) WRAP_WAIT(name, OMP_LOCK_WAIT, omp_close, void *lock, lock, lock)

GOMP_BARRIERS(WRAP_BARRIER)
GOMP_LOCKS(WRAP_SET, set)
WRAP_WAIT(GOMP_taskwait, OMP_TASKWAIT, omp_close, void, , NULL)
WRAP_WAIT(GOMP_taskwait_depend, OMP_TASKWAIT, omp_close, void *list, list, NULL)
WRAP_WAIT(GOMP_taskgroup_end, OMP_TASKGROUP, omp_close, void, , NULL)
WRAP_WAIT(GOMP_critical_start, OMP_CRITICAL_WAIT, omp_enter_section, void, , NULL)
WRAP_WAIT(GOMP_critical_name_start, OMP_CRITICAL_WAIT, omp_enter_section, void *lock, lock, lock)
WRAP_WAIT(GOMP_ordered_start, OMP_ORDERED_WAIT, omp_enter_section, void, , NULL)

#define WRAP_CANCELLABLE(name)                                                        \
    static bool wrap_##name(void)                                                     \
    {                                                                                 \
        struct omp_span *wait = begin_wait(CALL_##name, CALLER(), OMP_BARRIER, NULL); \
                                                                                      \
        if (!wait)                                                                    \
            return NEXT_CALL(name)();                                                 \
        bool is_cancelled = NEXT_CALL(name)();                                        \
        omp_close(omp_own_thread, wait);                                              \
        return is_cancelled;                                                          \
    }
GOMP_CANCELLABLE_BARRIERS(WRAP_CANCELLABLE)

/* A release is recorded first, so that it precedes the next holder's acquisition. */
static void release(enum gomp_call call, struct caller caller, enum omp_event event, void *lock)
{
    struct omp_thread *thread = gomp_thread(call);

    if (thread && event == OMP_UNLOCK)
        omp_put_instant(event, (uintptr_t)lock, gomp_site(thread, &caller));
    else if (thread)
        omp_close(thread, omp_find(thread, event));
}

#define WRAP_RELEASE(name, event, parameter, argument, object) \
    static void wrap_##name(parameter)                         \
    {                                                          \
        release(CALL_##name, CALLER(), event, object);         \
        NEXT_CALL(name)(argument);                             \
    }
#define WRAP_UNSET(name) WRAP_RELEASE(name, OMP_UNLOCK, void *lock, lock, lock)

GOMP_LOCKS(WRAP_UNSET, unset)
WRAP_RELEASE(GOMP_critical_end, OMP_CRITICAL, void, , NULL)
WRAP_RELEASE(GOMP_critical_name_end, OMP_CRITICAL, void *lock, lock, NULL)
WRAP_RELEASE(GOMP_ordered_end, OMP_ORDERED, void, , NULL)

/* Older versions of LLVM's runtime report a test as a wait, which a failure never ends. */
#define WRAP_TEST(name)                                                            \
    static int wrap_##name(void *lock)                                             \
    {                                                                              \
        if (!gomp_library(CALL_##name)->is_gccs) {                                 \
            if (omp_thread())                                                      \
                omp_own_thread->is_testing_lock = true;                            \
            return NEXT_CALL(name)(lock);                                          \
        }                                                                          \
        int count = NEXT_CALL(name)(lock);                                         \
        struct omp_span *wait =                                                    \
            count ? begin_wait(CALL_##name, CALLER(), OMP_LOCK_WAIT, lock) : NULL; \
        if (wait)                                                                  \
            omp_close(omp_own_thread, wait);                                       \
        return count;                                                              \
    }
GOMP_LOCKS(WRAP_TEST, test)

void gomp_prepare_waits(void)
{
    GOMP_WAITS(SET_HOOK)
}
