/* Hands slots from one thread to another. */
#include "base/pipeline.h"

static int fill_slot(struct pipeline *pipeline, unsigned slot)
{
    struct report *report = &pipeline->own_report;

    report_log_attach(&pipeline->logs[slot], report, report);
    int result = pipeline->results[slot] = pipeline->fill(pipeline->context, slot, report);
    report_log_end(&pipeline->logs[slot], report, result < 0 ? result : 0);
    return result;
}

/* The slot that was taken last is still in use. */
static size_t slots_held(const struct pipeline *pipeline)
{
    return pipeline->filled - pipeline->taken + 1;
}

static void *fill_slots(void *argument)
{
    struct pipeline *pipeline = argument;

    pthread_mutex_lock(&pipeline->lock);
    for (int result = 1; result > 0 && !pipeline->is_stopping;) {
        if (slots_held(pipeline) == PIPELINE_SLOTS) {
            changes_await(&pipeline->changes, &pipeline->lock);
            continue;
        }
        pthread_mutex_unlock(&pipeline->lock);
        result = fill_slot(pipeline, pipeline->filled % PIPELINE_SLOTS);
        pthread_mutex_lock(&pipeline->lock);
        pipeline->filled++;
        changes_announce(&pipeline->changes);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

void pipeline_start(struct pipeline *pipeline, unsigned threads)
{
    pipeline->own_report.hints = pipeline->report->hints; /* the caller may go on writing to that */
    pipeline->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pipeline->changes = (struct changes)CHANGES_INITIALIZER;
    if (threads > 1)
        pipeline_start_thread(pipeline);
}

void pipeline_start_thread(struct pipeline *pipeline)
{
    if (pipeline->has_thread ||
        (pipeline->filled && pipeline->results[(pipeline->filled - 1) % PIPELINE_SLOTS] <= 0))
        return;
    pipeline->is_stopping = false;
    pipeline->has_thread = !pthread_create(&pipeline->thread, NULL, fill_slots, pipeline);
}

void pipeline_end_thread(struct pipeline *pipeline)
{
    if (!pipeline->has_thread)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_stopping = true;
    changes_announce(&pipeline->changes);
    pthread_mutex_unlock(&pipeline->lock);
    pthread_join(pipeline->thread, NULL);
    pipeline->has_thread = false;
}

static unsigned take_slot_alone(struct pipeline *pipeline)
{
    if (pipeline->taken < pipeline->filled)
        return pipeline->taken++ % PIPELINE_SLOTS;
    fill_slot(pipeline, 0);
    pipeline->filled = pipeline->taken = 1;
    return 0;
}

static unsigned await_slot(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    while (pipeline->taken == pipeline->filled)
        changes_await(&pipeline->changes, &pipeline->lock);
    unsigned slot = pipeline->taken++ % PIPELINE_SLOTS;
    /* Waking a thread is dear, so it sleeps until it has several slots to fill. */
    if (slots_held(pipeline) <= PIPELINE_SLOTS / 2)
        changes_announce(&pipeline->changes);
    pthread_mutex_unlock(&pipeline->lock);
    return slot;
}

int pipeline_next(struct pipeline *pipeline)
{
    if (pipeline->has_ended)
        return -1;
    unsigned slot = pipeline->has_thread ? await_slot(pipeline) : take_slot_alone(pipeline);
    int result = pipeline->results[slot];
    pipeline->result =
        report_log_replay(&pipeline->logs[slot], pipeline->report, result < 0 ? result : 0);
    pipeline->has_ended = result <= 0 || pipeline->result;
    return pipeline->result ? -1 : (int)slot;
}

int pipeline_stop(struct pipeline *pipeline)
{
    pipeline_end_thread(pipeline);
    for (unsigned slot = 0; slot < PIPELINE_SLOTS; slot++)
        free(pipeline->logs[slot].bytes.items);
    return pipeline->result;
}
