/* Every trace and lane of the process, and what a fork does to them. Call these inside a guard. */
#ifndef RECORD_REGISTRY_H
#define RECORD_REGISTRY_H

#include "record/lane.h"

struct registry {
    struct trace *traces;
    struct trace *process_trace; /* the one that litl.h records to */
    struct lane *first, *last;   /* lanes of exiting threads come first */
    size_t lane_count;
    size_t sweep_at; /* the lane count at which to look for threads that ended unseen */
    uint32_t thread_count;
    pid_t pid;
};

/* The first call in a forked child makes the child's traces its own. */
struct registry *registry_lock(void);
void registry_unlock(void);

/* Null if the gate's trace has finished. */
struct trace *registry_find(const struct registry *registry, const struct gate *gate);

void registry_add_lane(struct registry *registry, struct lane *lane, bool in_front);
void registry_remove_lane(struct registry *registry, struct lane *lane);

/* Null if there is none, or if it stopped at the fork that made this process. */
static inline struct trace *registry_process_trace(const struct registry *registry)
{
    return registry->process_trace ? registry_find(registry, registry->process_trace->gate) : NULL;
}

#endif
