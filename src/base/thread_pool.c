/* Hands out the tasks of a batch under one lock. No batch waits for a thread that has none. */
#include "config.h"

#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/counter.h"

#define SPIN_NS 1000000

struct thread_pool {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_changed;
    atomic_uint changes; /* also read without the lock, but only as a hint */
    pool_task_fn *work;
    void *context;
    size_t count, begun, done;
    bool has_ended;
    unsigned numbered, started;
    pthread_t threads[];
};

static void announce(struct thread_pool *pool)
{
    atomic_fetch_add_explicit(&pool->changes, 1, memory_order_relaxed);
    pthread_cond_broadcast(&pool->has_changed);
}

static void await_change(struct thread_pool *pool)
{
    unsigned seen = atomic_load_explicit(&pool->changes, memory_order_relaxed);

    pthread_mutex_unlock(&pool->lock);
    for (int64_t start = clock_now();
         atomic_load_explicit(&pool->changes, memory_order_relaxed) == seen &&
         clock_now() - start < SPIN_NS;)
        sched_yield(); /* the thread that it waits for may share its core */
    pthread_mutex_lock(&pool->lock);
    if (atomic_load_explicit(&pool->changes, memory_order_relaxed) == seen)
        pthread_cond_wait(&pool->has_changed, &pool->lock);
}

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
        announce(pool);
    return true;
}

static void *serve(void *argument)
{
    struct thread_pool *pool = argument;

    pthread_mutex_lock(&pool->lock);
    for (unsigned thread = ++pool->numbered; !pool->has_ended;)
        if (!run_task(pool, thread))
            await_change(pool);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct thread_pool *thread_pool_start(unsigned size)
{
    struct thread_pool *pool = size > 1 ? calloc(1, sizeof *pool + size * sizeof(pthread_t)) : NULL;

    if (!pool)
        return NULL;
    pool->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool->has_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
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
    announce(pool);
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
    announce(pool);
    while (pool->done < count)
        if (!run_task(pool, 0))
            await_change(pool);
    pthread_mutex_unlock(&pool->lock);
}
