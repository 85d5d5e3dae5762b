/* A condition variable for readers' threads that wait for each other often and briefly. A waiter
 * spins first, since waking from sleep takes longer than most such waits. */
#ifndef BASE_CHANGES_H
#define BASE_CHANGES_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Both functions are called with the one lock that guards what changes. */
struct changes {
    pthread_cond_t condition;
    atomic_uint count; /* also read without the lock, but only as a hint */
    bool was_slow;     /* the last wait outlasted a spin, as on a machine with no core to spare */
};

#define CHANGES_INITIALIZER                   \
    {                                         \
        .condition = PTHREAD_COND_INITIALIZER \
    }

void changes_announce(struct changes *changes);

/* Returns once a change has been announced. The lock is free meanwhile. */
void changes_await(struct changes *changes, pthread_mutex_t *lock);

#endif
