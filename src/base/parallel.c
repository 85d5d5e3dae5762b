/* Runs tasks on threads, and finishes them in order. */
#include "base/parallel.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/report_log.h"

struct outcome_slot {
    struct report_log log;
    int result;
    bool is_done;
};

struct pool {
    const struct parallel *parallel;
    struct report *report; /* only the thread that is finishing uses it */
    struct outcome_slot *slots;
    size_t window;

    pthread_mutex_t lock; /* guards the rest, and `is_done` */
    pthread_cond_t has_room;
    size_t begun, finished;
    unsigned thread_count;
    bool is_finishing;
    int result;
};

static int finish(const struct parallel *parallel, size_t task, struct report *report, int result)
{
    return !result && parallel->finish ? parallel->finish(parallel->context, task, report) : result;
}

static void finish_ready_tasks(struct pool *pool)
{
    struct outcome_slot *slot;

    while (!pool->is_finishing && !pool->result &&
           (slot = &pool->slots[pool->finished % pool->window])->is_done) {
        size_t task = pool->finished;

        pool->is_finishing = true;
        pthread_mutex_unlock(&pool->lock);
        int result = finish(pool->parallel, task, pool->report,
                            report_log_replay(&slot->log, pool->report, slot->result));
        if (result && pool->parallel->cancel)
            pool->parallel->cancel(pool->parallel->context);
        pthread_mutex_lock(&pool->lock);
        slot->is_done = pool->is_finishing = false;
        pool->finished++;
        pool->result = result;
        pthread_cond_broadcast(&pool->has_room);
    }
}

static void *take_tasks(void *argument)
{
    struct pool *pool = argument;
    const struct parallel *parallel = pool->parallel;
    struct report report;

    pthread_mutex_lock(&pool->lock);
    for (unsigned thread = pool->thread_count++; !pool->result && pool->begun < parallel->count;) {
        if (pool->begun - pool->finished == pool->window) {
            pthread_cond_wait(&pool->has_room, &pool->lock);
            continue;
        }
        size_t task = pool->begun++;
        struct outcome_slot *slot = &pool->slots[task % pool->window];

        pthread_mutex_unlock(&pool->lock);
        report_log_attach(&slot->log, &report, pool->report);
        slot->result = parallel->work(parallel->context, task, thread, &report);
        report_log_end(&slot->log, &report, slot->result);
        pthread_mutex_lock(&pool->lock);
        slot->is_done = true;
        finish_ready_tasks(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static int run_alone(const struct parallel *parallel, struct report *report)
{
    int result = 0;

    for (size_t task = 0; !result && task < parallel->count; task++)
        result = finish(parallel, task, report, parallel->work(parallel->context, task, 0, report));
    return result;
}

int parallel_run(const struct parallel *parallel, struct report *report)
{
    size_t window = parallel->window ? MIN(parallel->window, parallel->count) : parallel->count;
    size_t wanted = MIN(MIN(parallel->threads, window), PARALLEL_THREADS_MAX), started = 0;
    pthread_t threads[PARALLEL_THREADS_MAX];

    if (wanted < 2)
        return run_alone(parallel, report);
    struct pool pool = {parallel,
                        report,
                        calloc(window, sizeof *pool.slots),
                        window,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .has_room = PTHREAD_COND_INITIALIZER};
    if (!pool.slots)
        return report_no_memory(report);
    while (started + 1 < wanted && !pthread_create(&threads[started], NULL, take_tasks, &pool))
        started++;
    take_tasks(&pool);
    while (started)
        pthread_join(threads[--started], NULL);
    for (size_t i = 0; i < window; i++)
        free(pool.slots[i].log.bytes.items);
    free(pool.slots);
    return pool.result;
}
