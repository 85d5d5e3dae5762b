/* Hands out the tasks of a batch under one lock. No batch waits for a thread that has none. */
#include "config.h"

#include "base/thread_pool.h"

#include <stdlib.h>

#include "base/changes.h"

struct thread_pool {
    pthread_mutex_t lock; /* guards the rest */
    struct changes changes;
    pool_task_fn *work;
    void *context;
    size_t count, begun, done;
    bool has_ended;
    unsigned numbered, started;
    pthread_t threads[];
};

/* With the lock held. False if none is left to begin. */
static bool run_task(struct thread_pool *pool, unsigned thread)
{
    if (pool->begun == pool->count)
        return false;
    size_t task = pool->begun++;
    pthread_mutex_unlock(&pool->lock);
    pool->work(pool->context, task, thread);
    pthread_mutex_lock(&pool->lock);
    if (++pool->done == pool->count)
        changes_announce(&pool->changes);
    return true;
}

static void *serve(void *argument)
{
    struct thread_pool *pool = argument;

    pthread_mutex_lock(&pool->lock);
    for (unsigned thread = ++pool->numbered; !pool->has_ended;)
        if (!run_task(pool, thread))
            changes_await(&pool->changes, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct thread_pool *thread_pool_start(unsigned size)
{
    struct thread_pool *pool = size > 1 ? calloc(1, sizeof *pool + size * sizeof(pthread_t)) : NULL;

    if (!pool)
        return NULL;
    pool->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool->changes = (struct changes)CHANGES_INITIALIZER;
    while (pool->started + 1 < size &&
           !pthread_create(&pool->threads[pool->started], NULL, serve, pool))
        pool->started++;
    return pool;
}

void thread_pool_end(struct thread_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->has_ended = true;
    changes_announce(&pool->changes);
    pthread_mutex_unlock(&pool->lock);
    while (pool->started)
        pthread_join(pool->threads[--pool->started], NULL);
    free(pool);
}

void thread_pool_run(struct thread_pool *pool, size_t count, pool_task_fn *work, void *context)
{
    if (!pool) {
        for (size_t task = 0; task < count; task++)
            work(context, task, 0);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->work = work;
    pool->context = context;
    pool->count = count;
    pool->begun = pool->done = 0;
    changes_announce(&pool->changes);
    while (pool->done < count)
        if (!run_task(pool, 0))
            changes_await(&pool->changes, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
