/* Runs tasks on a pool of threads, and finishes them in order. */
#include "base/parallel.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/report_log.h"
#include "base/thread_pool.h"

struct outcome_slot {
    struct report_log log;
    int result;
    bool is_done;
};

struct progress {
    const struct parallel *parallel;
    struct report *report; /* only the thread that is finishing uses it */
    struct outcome_slot *slots;
    size_t window;

    pthread_mutex_t lock; /* guards the rest, and `is_done` */
    pthread_cond_t has_room;
    size_t finished;
    bool is_finishing;
    int result;
};

static int finish(const struct parallel *parallel, size_t task, struct report *report, int result)
{
    return !result && parallel->finish ? parallel->finish(parallel->context, task, report) : result;
}

static void finish_ready_tasks(struct progress *progress)
{
    struct outcome_slot *slot;

    while (!progress->is_finishing && !progress->result &&
           (slot = &progress->slots[progress->finished % progress->window])->is_done) {
        size_t task = progress->finished;

        progress->is_finishing = true;
        pthread_mutex_unlock(&progress->lock);
        int result = finish(progress->parallel, task, progress->report,
                            report_log_replay(&slot->log, progress->report, slot->result));
        if (result && progress->parallel->cancel)
            progress->parallel->cancel(progress->parallel->context);
        pthread_mutex_lock(&progress->lock);
        slot->is_done = progress->is_finishing = false;
        progress->finished++;
        progress->result = result;
        pthread_cond_broadcast(&progress->has_room);
    }
}

/* Tasks begin in their order, so the one that would make room is never waiting itself. */
static void run_task(void *context, size_t task, unsigned thread)
{
    struct progress *progress = context;
    const struct parallel *parallel = progress->parallel;
    struct outcome_slot *slot = &progress->slots[task % progress->window];
    struct report report;

    pthread_mutex_lock(&progress->lock);
    while (!progress->result && task - progress->finished >= progress->window)
        pthread_cond_wait(&progress->has_room, &progress->lock);
    if (!progress->result) {
        pthread_mutex_unlock(&progress->lock);
        report_log_attach(&slot->log, &report, progress->report);
        slot->result = parallel->work(parallel->context, task, thread, &report);
        report_log_end(&slot->log, &report, slot->result);
        pthread_mutex_lock(&progress->lock);
        slot->is_done = true;
        finish_ready_tasks(progress);
    }
    pthread_mutex_unlock(&progress->lock);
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
    size_t wanted = MIN(MIN(parallel->threads, window), PARALLEL_THREADS_MAX);

    if (wanted < 2)
        return run_alone(parallel, report);
    struct progress progress = {parallel,
                                report,
                                calloc(window, sizeof *progress.slots),
                                window,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_room = PTHREAD_COND_INITIALIZER};
    if (!progress.slots)
        return report_no_memory(report);
    struct thread_pool *threads = thread_pool_start((unsigned)wanted);
    thread_pool_run(threads, parallel->count, run_task, &progress);
    thread_pool_end(threads);
    for (size_t i = 0; i < window; i++)
        free(progress.slots[i].log.bytes.items);
    free(progress.slots);
    return progress.result;
}
