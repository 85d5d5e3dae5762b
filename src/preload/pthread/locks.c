/* Mutexes and read-write locks, which are recorded only if they are taken.
 *
 * To try the lock first tells that for sure. Where a try would hide the call from another tool, or
 * would give another result, we look at the lock instead, and miss a rival that comes right after.
 */
#include "config.h"

#include <errno.h>
#include <stdlib.h>

#include "base/thread_id.h"
#include "preload/pthread/calls.h"
#include "preload/runtime/libc.h"

static untimed_fn *try_mutex, *try_read, *try_write; /* null if not to be used */

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

#ifdef __GLIBC__
#include <gnu/libc-version.h>

/* glibc's bits in a mutex's kind, and in a read-write lock's count of readers. */
enum { KIND_TYPE = 3, KIND_ROBUST = 16, KIND_INHERIT = 32, KIND_PROTECT = 64, KIND_SHARED = 128 };
enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, ONE_READER = 8 };

static long glibc_minor; /* of the one that runs */

static bool mutex_is_plain(pthread_mutex_t *mutex)
{
    return !(PEEK(mutex->__data.__kind) & (KIND_ROBUST | KIND_INHERIT | KIND_PROTECT));
}

/* The lock itself then needs no atomic instruction, unlike a try. */
static bool mutex_has_no_rival(pthread_mutex_t *mutex)
{
    return !HAS_THREADS && !PEEK(mutex->__data.__lock) &&
           !(PEEK(mutex->__data.__kind) & KIND_SHARED);
}

static uint32_t mutex_holder(pthread_mutex_t *mutex)
{
    return (uint32_t)PEEK(*(PEEK(mutex->__data.__kind) & (KIND_ROBUST | KIND_INHERIT)
                                ? &mutex->__data.__lock
                                : &mutex->__data.__owner)) &
           0x3fffffff;
}

static bool mutex_looks_taken(pthread_mutex_t *mutex)
{
    int kind = PEEK(mutex->__data.__kind);

    return PEEK(mutex->__data.__lock) & (kind & KIND_PROTECT ? 3 : 0x3fffffff) &&
           ((kind & KIND_TYPE) != PTHREAD_MUTEX_RECURSIVE || mutex_holder(mutex) != thread_id());
}

#if __GLIBC_MINOR__ >= 25
#define RWLOCK_WRITER __cur_writer
#else
#define RWLOCK_WRITER __writer
#endif

static uint32_t rwlock_holder(pthread_rwlock_t *lock)
{
    return (uint32_t)PEEK(lock->__data.RWLOCK_WRITER);
}

static bool rwlock_looks_taken(pthread_rwlock_t *lock, bool writes)
{
    const unsigned *words = (const unsigned *)lock, first = PEEK(words[0]);
    bool prefers_writers = lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;

    if (glibc_minor < 25) /* the second word then counts the readers */
        return rwlock_holder(lock) || ((writes || prefers_writers) && PEEK(words[1]));
    return writes ? first & WRITE_LOCKED || first >= ONE_READER
                  : first & WRITE_LOCKED && (first & WRITE_PHASE || prefers_writers);
}

/* From 2.25 to 2.29, a try could leave other threads asleep for good. */
static bool can_try_rwlocks(void)
{
    glibc_minor = strtol(gnu_get_libc_version() + strlen("2."), NULL, 10);
    return glibc_minor < 25 || glibc_minor >= 30;
}

#else

/* musl's locks start with a try themselves. Their insides are private. */
#define mutex_is_plain(mutex) true
#define mutex_has_no_rival(mutex) false
#define mutex_holder(mutex) 0
#define mutex_looks_taken(mutex) true
#define rwlock_holder(lock) 0
#define rwlock_looks_taken(lock, writes) true
#define can_try_rwlocks() true

#endif

/* What follows the lock among a call's arguments. */
struct deadline {
    enum { UNTIMED, TIMED, CLOCKED } form;
    clockid_t clock;
    const struct timespec *time;
};

ALWAYS_INLINE int call_on(enum thread_call call, void *lock, struct deadline deadline)
{
    return deadline.form == UNTIMED ? NEXT_CALL(call, untimed_fn)(lock)
           : deadline.form == TIMED
               ? NEXT_CALL(call, timed_fn)(lock, deadline.time)
               : NEXT_CALL(call, clocked_fn)(lock, deadline.clock, deadline.time);
}

static __attribute__((noinline)) int wait_for(enum thread_call call, const struct caller *caller,
                                              void *lock, uint32_t holder, struct deadline deadline)
{
    CALL_SPAN(span, call, caller, (uintptr_t)lock, holder);

    return span.error = call_on(call, lock, deadline);
}

/* Even a free lock is refused with another clock. */
ALWAYS_INLINE bool has_good_clock(struct deadline deadline)
{
    return deadline.clock == CLOCK_REALTIME || deadline.clock == CLOCK_MONOTONIC;
}

/* A try of a robust mutex that cannot be recovered leaves it locked. A deadline in the past has
 * just the results of the lock itself. */
static __attribute__((noinline)) int try_unusual_mutex(pthread_mutex_t *mutex)
{
    timed_fn *lock = libc_calls[CALL_pthread_mutex_timedlock];
    int result = mutex_looks_taken(mutex) ? ETIMEDOUT : lock(mutex, &(struct timespec){0});

    return result == ETIMEDOUT ? EBUSY : result;
}

ALWAYS_INLINE int lock_mutex(enum thread_call call, const struct caller *caller,
                             pthread_mutex_t *mutex, struct deadline deadline)
{
    bool is_c11 = call == CALL_mtx_lock || call == CALL_mtx_timedlock;

    if (mutex_has_no_rival(mutex))
        return call_on(call, mutex, deadline);
    if (likely(call_is_libcs(call) && try_mutex && has_good_clock(deadline))) {
        int result = likely(mutex_is_plain(mutex)) ? try_mutex(mutex) : try_unusual_mutex(mutex);

        if (likely(!result) || (result != EBUSY && !is_c11))
            return result;
    } else if (!mutex_looks_taken(mutex)) {
        return call_on(call, mutex, deadline);
    }
    return wait_for(call, &(struct caller){caller->pc, caller->sp, caller->fp}, mutex,
                    mutex_holder(mutex), deadline);
}

ALWAYS_INLINE int lock_rwlock(enum thread_call call, const struct caller *caller,
                              pthread_rwlock_t *lock, struct deadline deadline)
{
    bool writes = call >= CALL_pthread_rwlock_wrlock;
    untimed_fn *try = writes ? try_write : try_read;

    /* Unlike a mutex, it checks the time first. */
    if (likely(call_is_libcs(call) && try && has_good_clock(deadline) &&
               (!deadline.time || (unsigned long)deadline.time->tv_nsec < 1000000000))) {
        if (likely(!try(lock)))
            return 0;
    } else if (!rwlock_looks_taken(lock, writes)) {
        return call_on(call, lock, deadline);
    }
    return wait_for(call, &(struct caller){caller->pc, caller->sp, caller->fp}, lock,
                    rwlock_holder(lock), deadline);
}

#define WRAP_UNTIMED(name, how)                                                       \
    static int wrap_##name(void *lock)                                                \
    {                                                                                 \
        return how(CALL_##name, &CALLER(), lock, (struct deadline){.form = UNTIMED}); \
    }
#define WRAP_TIMED(name, how)                                                                     \
    static int wrap_##name(void *lock, const struct timespec *time)                               \
    {                                                                                             \
        return how(CALL_##name, &CALLER(), lock, (struct deadline){TIMED, CLOCK_REALTIME, time}); \
    }
#define WRAP_CLOCKED(name, how)                                                            \
    static int wrap_##name(void *lock, clockid_t clock, const struct timespec *time)       \
    {                                                                                      \
        return how(CALL_##name, &CALLER(), lock, (struct deadline){CLOCKED, clock, time}); \
    }

WRAP_UNTIMED(pthread_mutex_lock, lock_mutex)
WRAP_TIMED(pthread_mutex_timedlock, lock_mutex)
WRAP_CLOCKED(pthread_mutex_clocklock, lock_mutex)
WRAP_UNTIMED(mtx_lock, lock_mutex)
WRAP_TIMED(mtx_timedlock, lock_mutex)
WRAP_UNTIMED(pthread_rwlock_rdlock, lock_rwlock)
WRAP_TIMED(pthread_rwlock_timedrdlock, lock_rwlock)
WRAP_CLOCKED(pthread_rwlock_clockrdlock, lock_rwlock)
WRAP_UNTIMED(pthread_rwlock_wrlock, lock_rwlock)
WRAP_TIMED(pthread_rwlock_timedwrlock, lock_rwlock)
WRAP_CLOCKED(pthread_rwlock_clockwrlock, lock_rwlock)

void locks_prepare(void)
{
    if (libc_calls[CALL_pthread_mutex_timedlock])
        try_mutex = libc_function("pthread_mutex_trylock");
    if (can_try_rwlocks()) {
        try_read = libc_function("pthread_rwlock_tryrdlock");
        try_write = libc_function("pthread_rwlock_trywrlock");
    }
    LOCK_CALLS(SET_WRAPPER)
}
