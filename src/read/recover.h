/* Reads the events that a killed or running process still has in its side file. */
#ifndef READ_RECOVER_H
#define READ_RECOVER_H

#include "read/trace_set.h"

/* How far a reader that follows the trace has come in a stream. */
struct recovered_so_far {
    uint32_t sequence; /* of the first segment that it still wants */
    uintptr_t cursor;  /* unless 0, it has all that the segment had while its cursor was this */
};

/* A segment that its thread may yet add to or change. */
struct unsettled_segment {
    uint32_t stream, sequence;
    uint32_t sound; /* how many records come before one that is unfilled, or being taken back */
    uintptr_t cursor;
};

/* Start with a zeroed one. */
struct recovery {
    /* Set only to follow a trace. The table goes by stream. The caller then gets the side file in
     * `source`, to free or to give again, and has set `is_live` itself. */
    const struct table *so_far;
    struct source *source;
    VEC(struct unsettled_segment) unsettled;
    uint64_t min_duration;

    bool is_found, is_live, saw_damage;
    bool is_foreign;  /* the side file is there, with another byte order or pointer size */
    uint64_t written; /* how much of the trace goes with these chunks */
    uint64_t lost;
    VEC(uint8_t *) chunks; /* by stream, and then by sequence */
};

/* These return 0 or report a failure. Not finding the side file is no failure. */
int recover_read(struct process *process, struct recovery *recovery);

/* Once the trace itself has been read: adds the chunks that it does not have. */
int recover_adopt(struct process *process, struct recovery *recovery);

void recover_free(struct recovery *recovery);

#endif
