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
    int64_t end_time;   /* on the process's own clock, as its fork_time is */
    int64_t alive_time; /* the latest at which it is known not to have ended, likewise */
    uint64_t peak_resident;
    const struct memory_outcome *memory; /* null for most */
};

struct process;

/* Takes in a chunk's items. False when out of memory. */
bool outcome_load_chunk(struct process *process, const uint8_t *payload, size_t size);

/* The same, and has merging write them with the process. */
bool outcome_add(struct process *process, const uint8_t *payload, size_t size);
bool outcome_add_unseen(struct process *process, enum unseen_cause cause, const char *subject);
bool outcome_add_alive(struct process *process, int64_t time);

/* The same with the present, for a process that is running. */
bool outcome_add_present(struct process *process);

#endif
