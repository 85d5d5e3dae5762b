/* The functions that the pthread tracer hooks, and the recording of their spans. */
#ifndef PRELOAD_PTHREAD_CALLS_H
#define PRELOAD_PTHREAD_CALLS_H

#include <pthread.h>
#include <semaphore.h>

#include "format/pthread_events.h"
#include "preload/runtime/events.h"
#include "preload/runtime/hooks.h"
#include "preload/runtime/open_calls.h"

#pragma GCC visibility push(hidden)

/* clang-format off */
#define THREAD_CALLS(X) \
    X(pthread_create, CREATE) X(thrd_create, CREATE) X(pthread_join, JOIN) X(thrd_join, JOIN) \
    X(pthread_timedjoin_np, JOIN) X(pthread_clockjoin_np, JOIN)
#define LOCK_CALLS(X) \
    X(pthread_mutex_lock, MUTEX) X(pthread_mutex_timedlock, MUTEX) \
    X(pthread_mutex_clocklock, MUTEX) X(mtx_lock, MUTEX) X(mtx_timedlock, MUTEX) \
    X(pthread_rwlock_rdlock, READ_LOCK) X(pthread_rwlock_timedrdlock, READ_LOCK) \
    X(pthread_rwlock_clockrdlock, READ_LOCK) X(pthread_rwlock_wrlock, WRITE_LOCK) \
    X(pthread_rwlock_timedwrlock, WRITE_LOCK) X(pthread_rwlock_clockwrlock, WRITE_LOCK)
#define WAIT_CALLS(X) \
    X(sem_wait, SEMAPHORE) X(sem_timedwait, SEMAPHORE) X(sem_clockwait, SEMAPHORE) \
    X(pthread_cond_wait, CONDITION) X(pthread_cond_timedwait, CONDITION) \
    X(pthread_cond_clockwait, CONDITION) X(cnd_wait, CONDITION) X(cnd_timedwait, CONDITION) \
    X(pthread_barrier_wait, BARRIER) X(sem_post, WAKE) X(pthread_cond_signal, WAKE) \
    X(pthread_cond_broadcast, WAKE) X(cnd_signal, WAKE) X(cnd_broadcast, WAKE)
/* clang-format on */
#define EACH_CALL(X) THREAD_CALLS(X) LOCK_CALLS(X) WAIT_CALLS(X)

#define AS_CALL(name, operation) CALL_##name,
enum thread_call { EACH_CALL(AS_CALL) CALL_COUNT };

extern struct hook thread_hooks[CALL_COUNT];
#define NEXT_CALL(call, type) HOOK_NEXT(thread_hooks[call], type)

/* Each file fills in its own hooks, so that a process without this tracer has no relocations. */
#define SET_WRAPPER(name, operation) thread_hooks[CALL_##name].wrapper = wrap_##name;
void threads_prepare(void), locks_prepare(void), conditions_prepare(void);
void threads_note_own(void);
void threads_forget_others(void); /* their handles may have passed to new threads unseen */

/* The C library's own definition, whoever else has one; or null. */
void *libc_function(const char *name);

/* Whether the call leads straight there, so that no tool would miss it. */
extern void *libc_calls[CALL_COUNT];
ALWAYS_INLINE bool call_is_libcs(enum thread_call call)
{
    return __atomic_load_n(&thread_hooks[call].next, __ATOMIC_RELAXED) == libc_calls[call];
}

extern bool thread_calls_are_on;
ALWAYS_INLINE bool calls_are_wanted(void)
{
    return thread_calls_are_on && events_are_wanted();
}

struct call_span {
    struct open_call open; /* while `is_recorded`; it comes first */
    bool is_recorded;
    int error;
    uint32_t new_thread;
};

/* A begin, or a call's only event. The fields are those of the call's operation. The last is left
 * out if it is 0. False if it is not wanted. */
bool call_put(enum thread_call call, const struct caller *caller, uintptr_t first,
              uintptr_t second);

void call_begin(struct call_span *span, enum thread_call call, const struct caller *caller,
                uintptr_t first, uintptr_t second);
void call_end(struct call_span *span);

/* A span that ends with its block, however that is left. Set its error. */
#define CALL_SPAN(span, ...)                                  \
    struct call_span span __attribute__((cleanup(call_end))); \
    call_begin(&(span), __VA_ARGS__)

/* POSIX's functions and C11's, by the arguments that follow the object. */
typedef int untimed_fn(void *object);
typedef int timed_fn(void *object, const struct timespec *deadline);
typedef int clocked_fn(void *object, clockid_t clock, const struct timespec *deadline);

#pragma GCC visibility pop

#endif
