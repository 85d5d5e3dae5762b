/* How a process ended, and what its trace lacks. See format/outcome.h. */
#ifndef READ_OUTCOME_H
#define READ_OUTCOME_H

#include "base/vec.h"
#include "format/outcome.h"

struct unseen {
    uint64_t cause; /* an enum unseen_cause, or one of a later release */
    const char *subject;
};

/* Each number is 0 if it is not known. */
struct outcome {
    VEC(struct unseen) unseen;
    uint64_t signal;
    int64_t end_time; /* on the process's own clock, as its fork_time is */
    uint64_t peak_resident;
};

struct process;

/* Takes in a chunk's items. False when out of memory. */
bool outcome_load_chunk(struct process *process, const uint8_t *payload, size_t size);

/* The same, and has merging write them with the process. */
bool outcome_add(struct process *process, const uint8_t *payload, size_t size);
bool outcome_add_unseen(struct process *process, enum unseen_cause cause, const char *subject);

#endif
