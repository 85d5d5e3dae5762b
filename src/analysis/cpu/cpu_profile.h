/* CPU time by call stack, from the events of the cpu tracer. */
#ifndef ANALYSIS_CPU_CPU_PROFILE_H
#define ANALYSIS_CPU_CPU_PROFILE_H

#include "analysis/filter/filter.h"
#include "analysis/sites/origin.h"

/* For time that has no stack, the origin's type is a label, such as "(kernel)". */
struct cpu_total {
    struct origin origin;
    uint64_t samples, nanoseconds;
};

/* A zeroed one is empty. It must not outlive the trace set. */
struct cpu_profile {
    VEC(struct cpu_total) totals; /* process by process, in the order that they were met */
    struct process *busiest;      /* null if there are no totals */
    uint64_t samples, sampled, kernel, unsampled; /* all but the first in nanoseconds */
    int64_t first_time, last_time;
};

/* Adds up the events that pass the filter, in a set with no workers. False when out of memory. */
bool cpu_profile_read(struct cpu_profile *profile, struct trace_set *input, struct filter *filter);

/* For a caller that reads by itself: adds the event if it is one of the tracer's. `places` starts
 * empty for each process. It leaves `busiest` alone. False when out of memory. */
bool cpu_profile_count(struct cpu_profile *profile, struct table *places,
                       const litl_event_t *event);

/* The same for all of a process that is a summary. */
bool cpu_profile_read_summary(struct cpu_profile *profile, struct process *process,
                              struct selection *range);

void cpu_profile_free(struct cpu_profile *profile);

#endif
