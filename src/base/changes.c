/* Waits for a change: by spinning while waits are short, and else by sleeping. */
#include "config.h"

#include "base/changes.h"

#include <sched.h>

#include "base/counter.h"

#define SPIN_NS 1000000

static unsigned count_of(const struct changes *changes)
{
    return atomic_load_explicit(&changes->count, memory_order_relaxed);
}

void changes_announce(struct changes *changes)
{
    atomic_fetch_add_explicit(&changes->count, 1, memory_order_relaxed);
    pthread_cond_broadcast(&changes->condition);
}

void changes_await(struct changes *changes, pthread_mutex_t *lock)
{
    unsigned seen = count_of(changes);
    int64_t start = clock_now();

    if (!changes->was_slow) {
        pthread_mutex_unlock(lock);
        while (count_of(changes) == seen && clock_now() - start < SPIN_NS)
            sched_yield(); /* the thread that it waits for may share its core */
        pthread_mutex_lock(lock);
    }
    while (count_of(changes) == seen)
        pthread_cond_wait(&changes->condition, lock);
    changes->was_slow = clock_now() - start > SPIN_NS;
}
