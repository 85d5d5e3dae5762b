/* A lock that holds its owner's process id, so that the child of any kind of fork can take it over.
 * For that child, what it guards must be in order after every store. Use it in a guard. */
#ifndef PRELOAD_FUNCTIONS_LOCK_H
#define PRELOAD_FUNCTIONS_LOCK_H

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

typedef _Atomic pid_t process_lock;

static inline void process_lock_take(process_lock *lock)
{
    pid_t own = getpid();

    while (atomic_exchange(lock, own) == own)
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

static inline void process_lock_release(process_lock *lock)
{
    *lock = 0;
}

#endif
