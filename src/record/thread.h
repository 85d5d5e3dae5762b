/* Gives threads their lanes, and takes them back. Call these inside a guard. */
#ifndef RECORD_THREAD_H
#define RECORD_THREAD_H

#include "record/registry.h"

/* Call with the registry's lock before any thread attaches. */
void thread_set_up(void);

/* The calling thread's lane for this gate and level, or null. Needs no guard. */
static inline struct lane *thread_lane(const struct gate *gate, unsigned level)
{
    struct lane *lane = self.lanes[level];

    while (lane && lane->gate != gate)
        lane = lane->sibling;
    return lane;
}

/* The same, made if need be. Null if the trace is paused or has finished, or after counting the
 * event lost. */
struct lane *thread_attach(struct gate *gate, unsigned level);

/* The rest need the registry's lock. */

/* Frees the caller's lanes whose traces have finished. No probe may be using that level. */
void thread_drop_orphans(struct registry *registry, unsigned level);

/* Frees such lanes of threads that have ended. */
void thread_sweep(struct registry *registry);

/* Calls `function` on each of the caller's lanes that has a trace, with the lane's lock. */
void thread_visit_lanes(void (*function)(struct lane *));

#endif
