/* A lock that tools above us cannot intercept, and that a forked child can reset by zeroing it.
 *
 * Take locks only inside a guard, in this order: the registry, a lane, a workspace, a trace, its
 * clock. */
#ifndef RECORD_LOCK_H
#define RECORD_LOCK_H

#include "record/sys.h"

struct lock {
    atomic_uint state;
};

enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };

static inline void lock_take(struct lock *lock)
{
    /* A holder is usually gone after one write, which is sooner than a sleeper could wake. */
    for (unsigned spins = 0; spins < 2000; spins++) {
        unsigned seen = atomic_load_explicit(&lock->state, memory_order_relaxed);

        if (seen == LOCK_FREE && atomic_compare_exchange_weak(&lock->state, &seen, LOCK_HELD))
            return;
        if (seen == LOCK_AWAITED)
            break;
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#endif
    }
    while (atomic_exchange(&lock->state, LOCK_AWAITED) != LOCK_FREE)
        sys_wait(&lock->state, LOCK_AWAITED);
}

/* Only a hint, unless no other thread runs. */
static inline bool lock_is_free(struct lock *lock)
{
    return atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE;
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_AWAITED)
        sys_wake(&lock->state);
}

#endif
