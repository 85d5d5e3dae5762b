/* Conditions, semaphores and barriers, and the calls that wake their waiters. */
#include "config.h"

#include <errno.h>

#include "preload/pthread/calls.h"

static __typeof__(sem_getvalue) *read_semaphore;

/* By the hash of the object. A signal that nobody waits for is not worth an event. */
static atomic_uint waiter_counts[1024];

static atomic_uint *waiters_of(const void *object)
{
    return &waiter_counts[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 54];
}

static void remove_waiter(struct open_call *waiter)
{
    if (!waiter->held)
        return;
    open_call_pop(waiter);
    --*(atomic_uint *)waiter->held;
    waiter->held = NULL;
}

#define WAIT_FOR(object)                                             \
    struct open_call waiter __attribute__((cleanup(remove_waiter))); \
    ++*waiters_of(object);                                           \
    open_call_push(&waiter, remove_waiter, NULL, waiters_of(object))

#define WRAP_CONDITION(name, parameters, ...)                                         \
    static int wrap_##name parameters                                                 \
    {                                                                                 \
        WAIT_FOR(object);                                                             \
        CALL_SPAN(span, CALL_##name, &CALLER(), (uintptr_t)object, (uintptr_t)mutex); \
                                                                                      \
        return span.error = NEXT_CALL(CALL_##name, wrap_##name)(object, __VA_ARGS__); \
    }
WRAP_CONDITION(pthread_cond_wait, (void *object, void *mutex), mutex)
WRAP_CONDITION(cnd_wait, (void *object, void *mutex), mutex)
WRAP_CONDITION(pthread_cond_timedwait, (void *object, void *mutex, void *time), mutex, time)
WRAP_CONDITION(cnd_timedwait, (void *object, void *mutex, void *time), mutex, time)
WRAP_CONDITION(pthread_cond_clockwait, (void *object, void *mutex, clockid_t clock, void *time),
               mutex, clock, time)

static int wrap_pthread_barrier_wait(pthread_barrier_t *barrier)
{
    CALL_SPAN(span, CALL_pthread_barrier_wait, &CALLER(), (uintptr_t)barrier, 0);
    int result = NEXT_CALL(CALL_pthread_barrier_wait, pthread_barrier_wait)(barrier);

    span.error = result == PTHREAD_BARRIER_SERIAL_THREAD ? 0 : result;
    return result;
}

ALWAYS_INLINE int call_on(enum thread_call call, sem_t *semaphore, clockid_t clock,
                          const struct timespec *time)
{
    return call == CALL_sem_wait        ? NEXT_CALL(call, untimed_fn)(semaphore)
           : call == CALL_sem_timedwait ? NEXT_CALL(call, timed_fn)(semaphore, time)
                                        : NEXT_CALL(call, clocked_fn)(semaphore, clock, time);
}

/* With a deadline in the past, since sem_trywait would not act on a pending cancellation. */
ALWAYS_INLINE bool try_semaphore(enum thread_call call, sem_t *semaphore, clockid_t clock)
{
    static const struct timespec past;
    int saved = errno;

    if (!(call == CALL_sem_clockwait
              ? ((clocked_fn *)libc_calls[call])(semaphore, clock, &past)
              : ((timed_fn *)libc_calls[CALL_sem_timedwait])(semaphore, &past)))
        return true;
    errno = saved;
    return false;
}

ALWAYS_INLINE int take_semaphore(enum thread_call call, const struct caller *caller,
                                 sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    int value = 0;

    if (read_semaphore && !read_semaphore(semaphore, &value) && value > 0) {
        if (!call_is_libcs(call) || (time && (unsigned long)time->tv_nsec >= 1000000000))
            return call_on(call, semaphore, clock, time);
        if (try_semaphore(call, semaphore, clock))
            return 0;
    }
    WAIT_FOR(semaphore);
    CALL_SPAN(span, call, caller, (uintptr_t)semaphore, 0);
    int result = call_on(call, semaphore, clock, time);
    span.error = result ? errno : 0;
    return result;
}

static int wrap_sem_wait(sem_t *semaphore)
{
    return take_semaphore(CALL_sem_wait, &CALLER(), semaphore, CLOCK_REALTIME, NULL);
}

static int wrap_sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    return take_semaphore(CALL_sem_timedwait, &CALLER(), semaphore, CLOCK_REALTIME, time);
}

static int wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    return take_semaphore(CALL_sem_clockwait, &CALLER(), semaphore, clock, time);
}

#define WRAP_WAKE(name)                                                     \
    static int wrap_##name(void *object)                                    \
    {                                                                       \
        if (atomic_load_explicit(waiters_of(object), memory_order_relaxed)) \
            call_put(CALL_##name, &CALLER(), (uintptr_t)object, 0);         \
        return NEXT_CALL(CALL_##name, untimed_fn)(object);                  \
    }
WRAP_WAKE(sem_post)
WRAP_WAKE(pthread_cond_signal)
WRAP_WAKE(pthread_cond_broadcast)
WRAP_WAKE(cnd_signal)
WRAP_WAKE(cnd_broadcast)

void conditions_prepare(void)
{
    read_semaphore = libc_function("sem_getvalue");
    WAIT_CALLS(SET_WRAPPER)
}
