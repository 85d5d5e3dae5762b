/* Reads the items of format/memory_limits.h. All give false when out of memory. */
#ifndef READ_MEMORY_OUTCOME_H
#define READ_MEMORY_OUTCOME_H

#include "format/memory_limits.h"
#include "read/trace_set.h"

/* A part that is not known is all zeros. */
struct memory_outcome {
    struct memory_reading before, after; /* its end; a running process has the latest as `before` */
    struct oom_kills kills;
    struct memory_refusal refusal; /* the latest */
};

/* Never null. */
const struct memory_outcome *memory_outcome_of(const struct process *process);

/* These take a PROCESS_MEMORY_LIMITS, and any item of an outcome. */
bool memory_load_limits(struct process *process, const struct meta_item *item);
bool memory_load_outcome(struct process *process, const struct meta_item *item);

/* Adds the journal's readings to the outcomes of a run's processes that did not finish, once their
 * ends are known. They are the input's from `first` on. */
struct journal;
bool memory_apply_journal(struct trace_set *input, size_t first, const struct journal *journal);

/* Passes both of a process's structs between workers. */
struct packet;
void memory_put_summary(struct packet *to, const struct process *process);
bool memory_take_summary(struct packet *from, struct process *process);

#endif
