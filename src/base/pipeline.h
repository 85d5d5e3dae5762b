/* Two stages, each of which must go in order: one fills slots, on a thread of its own if it may
 * have one, and the caller takes them. The slots are the caller's, and go by number. */
#ifndef BASE_PIPELINE_H
#define BASE_PIPELINE_H

#include <pthread.h>

#include "base/changes.h"
#include "base/report_log.h"

#define PIPELINE_SLOTS 8

struct pipeline {
    /* Gives 1 if more is to come, 0 with the last slot, or a failure that it has reported.
     * `report` is the same in every call. */
    int (*fill)(void *context, unsigned slot, struct report *report);
    void *context;
    struct report *report; /* hears a slot's messages when the slot is taken */
    int result;            /* the failure that ended it, or 0 */

    bool has_thread, has_ended;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the next three */
    size_t filled, taken;
    bool is_stopping;
    struct changes changes;
    struct report_log logs[PIPELINE_SLOTS];
    int results[PIPELINE_SLOTS];
    struct report own_report;
};

/* Set its first three members, and zero the rest. With fewer than two threads, slot 0 is filled
 * whenever one is asked for. */
void pipeline_start(struct pipeline *pipeline, unsigned threads);

/* At any time after the start. Slots that a thread has filled are still given once it has ended. */
void pipeline_start_thread(struct pipeline *pipeline);
void pipeline_end_thread(struct pipeline *pipeline);

/* Hands back the previous slot, and gives the next, or -1 at the end. */
int pipeline_next(struct pipeline *pipeline);

/* May come before the end. Gives its `result`. */
int pipeline_stop(struct pipeline *pipeline);

#endif
