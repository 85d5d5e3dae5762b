/* The end of a run, which negative times count from. */
#ifndef READ_SET_END_H
#define READ_SET_END_H

#include "read/trace_set.h"

/* As trace_set_end_time, or later if it was seen alive after its last event. */
int64_t set_end_last_known(const struct process *process);

/* The latest of those, or the origin. LiTL's files do not say when they end, so the first call
 * reads them through, and is for one thread while no other reads the set. */
int64_t set_end_time(struct trace_set *set);

#endif
