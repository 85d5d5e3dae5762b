/* Threads that stay for many short batches of tasks, where starting or waking one for each batch
 * would cost as much as it saves. They spin for a while between batches. One thread uses a pool. */
#ifndef BASE_THREAD_POOL_H
#define BASE_THREAD_POOL_H

#include <stddef.h>

struct thread_pool;

/* `thread` is below the pool's size, and no two tasks have the same one at once. */
typedef void pool_task_fn(void *context, size_t task, unsigned thread);

/* The size includes the caller. A pool that is null, or short of threads, runs its tasks all the
 * same. */
struct thread_pool *thread_pool_start(unsigned size);
void thread_pool_end(struct thread_pool *pool);

/* Returns when all tasks are done. They begin in their order. */
void thread_pool_run(struct thread_pool *pool, size_t count, pool_task_fn *work, void *context);

#endif
