/* All that a process's replay needs to go on from some time. */
#ifndef ANALYSIS_HEAP_PROCESS_COPY_H
#define ANALYSIS_HEAP_PROCESS_COPY_H

#include "analysis/heap/array_copy.h"
#include "analysis/heap/process_replay.h"

enum copied_array {
    COPIED_HEAP,
    COPIED_SLOTS,
    COPIED_STACK_TOTALS,
    COPIED_BY_STACK,
    COPIED_BY_ORIGIN,
    COPIED_FREED_LATELY,
    COPIED_TOUCHED,
    COPIED_MISMATCHES,
    COPIED_REGIONS,
    COPIED_MAPPINGS,
    COPIED_MARK_COUNTS,
    COPIED_ARRAYS
};

/* A zeroed one is empty. */
struct process_copy {
    struct array_copy arrays[COPIED_ARRAYS];
    uint64_t step;
    int64_t next;
    bool is_read;
};

/* About what a copy takes if it shares nothing. */
size_t process_copy_size(const struct process_replay *replay);

/* As for array_copy.h. The replay has no change that waits for the job. */
bool process_copy_make(struct process_copy *copy, const struct process_copy *previous,
                       const struct process_replay *replay, struct piece_pool *pool);
void process_copy_free(struct process_copy *copy, struct piece_pool *pool);

/* Sets a replay that has not started to go on after `time`, which is when the copy was made. False
 * when out of memory. */
bool process_copy_restore(const struct process_copy *copy, struct process_replay *replay,
                          int64_t time);

#endif
