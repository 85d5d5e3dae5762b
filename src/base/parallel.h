/* Threads for readers. Results and messages come in an order that does not depend on how many
 * there are. A thread that cannot be started leaves its work to the others. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include "base/report.h"

#define PARALLEL_THREADS_MAX 1024

/* Tasks that are independent but for a last step, which they take in their order. */
struct parallel {
    unsigned threads; /* the most to use, the caller's included; 0 means 1 */
    size_t count;
    void *context;

    /* Both return 0 or a failure that they have reported. `thread` is below `threads`, and no two
     * tasks have the same one at once. */
    int (*work)(void *context, size_t task, unsigned thread, struct report *report);
    /* May be null. It runs on any thread, for one task at a time, with the caller's report. */
    int (*finish)(void *context, size_t task, struct report *report);

    /* The most tasks that are begun and not finished, so that `task % window` can choose a place
     * for a result. 0 for no limit. */
    size_t window;

    /* May be null. After a failure, it must wake any `work` that waits for an earlier task. */
    void (*cancel)(void *context);
};

/* A task's messages reach `report` just before its `finish`. Stops at the first task that fails,
 * and gives its failure; later ones may have done their `work`, whose results the caller frees. */
int parallel_run(const struct parallel *parallel, struct report *report);

#endif
