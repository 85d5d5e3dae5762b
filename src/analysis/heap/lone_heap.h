/* One process's blocks, for a worker that has only its figures. */
#ifndef ANALYSIS_HEAP_LONE_HEAP_H
#define ANALYSIS_HEAP_LONE_HEAP_H

#include "analysis/heap/replay.h"

/* A zeroed one is empty. It must not move. */
struct lone_heap {
    struct process_heap heap;
    struct live_heap job; /* has only what a layout needs, and that process's stack totals */
};

/* Replays the process again, as far as `replay` has. False when out of memory. */
bool lone_heap_replay(struct lone_heap *lone, const struct replay *replay,
                      const struct process_heap *figures);
void lone_heap_close(struct lone_heap *lone);

#endif
