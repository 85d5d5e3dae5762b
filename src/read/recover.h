/* Reads the events that a killed or running process still has in its side file. */
#ifndef READ_RECOVER_H
#define READ_RECOVER_H

#include "read/trace_set.h"

/* Start with a zeroed one. */
struct recovery {
    bool is_found, is_live, saw_damage;
    bool is_foreign;  /* the side file is there, with another byte order or pointer size */
    uint64_t written; /* how much of the trace goes with these chunks */
    uint64_t lost;
    VEC(uint8_t *) chunks;
};

/* These return 0 or report a failure. Not finding the side file is no failure. */
int recover_read(struct process *process, struct recovery *recovery);

/* Once the trace itself has been read: adds the chunks that it does not have. */
int recover_adopt(struct process *process, struct recovery *recovery);

void recover_free(struct recovery *recovery);

#endif
