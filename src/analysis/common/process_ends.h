/* When each process of a trace set ends, also if nobody recorded it. */
#ifndef ANALYSIS_COMMON_PROCESS_ENDS_H
#define ANALYSIS_COMMON_PROCESS_ENDS_H

#include "read/trace_set.h"

struct process_end {
    int64_t time;     /* INT64_MIN if nothing tells */
    bool is_replaced; /* by exec */
    bool is_missing;  /* it has stopped without finishing its trace, and nobody noted when */
};

/* Gives them by each process's `index`, to be freed; null when out of memory. When a whole job is
 * killed, nobody notes when, so its processes last until any of them was last known to be alive.
 * One that is still running lasts until the set was opened, and at least to its end. */
struct process_end *process_ends_find(const struct trace_set *set);

#endif
