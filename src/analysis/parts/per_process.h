/* Runs an analysis that reads each process alone into a *part*, and combines the parts in order.
 * The set's threads and workers share the reading, and neither the result nor the messages depend
 * on how many there are. */
#ifndef ANALYSIS_PARTS_PER_PROCESS_H
#define ANALYSIS_PARTS_PER_PROCESS_H

#include "analysis/filter/filter.h"
#include "analysis/parts/wire.h"

/* A process, or a stretch of its threads. */
struct process_task {
    struct process *process;
    size_t first_thread, end_thread;
};

/* A part starts zeroed. The functions give false when out of memory. Only `read` runs on several
 * threads at once. */
struct per_process {
    struct trace_set *set;
    struct filter *filter; /* chooses the processes */
    void *context;
    size_t part_size;
    bool is_by_rank; /* or else in the set's order */

    /* Whether a large one's threads may go to several parts. May be null. */
    bool (*may_split)(void *context, const struct process *process);
    /* `range` has a filter and a cursor of its own, and the cursor has the report to use. */
    bool (*read)(void *context, void *part, const struct process_task *task,
                 struct selection *range);
    /* In order, on the worker that has read it: for naming stacks. May be null. */
    bool (*prepare)(void *context, void *part);
    /* These two are called only if the set has workers. */
    void (*pack)(void *context, const void *part, struct wire *wire);
    bool (*unpack)(void *context, void *part, struct wire *wire);
    /* In order, on worker 0. */
    bool (*combine)(void *context, void *part, struct process *process);
    void (*free_part)(void *context, void *part);
};

/* All workers call it, with whether they still have memory. False if any has run out. */
bool per_process_run(const struct per_process *analysis, bool has_memory);

/* For what cannot be shared out: lets worker 0 read every process. False if it cannot. */
bool per_process_load_all(struct trace_set *set);

/* By rank, those with none last, and then as in the set. */
int per_process_compare(const struct process *a, const struct process *b);

/* The processes that pass the filter, to be freed; null when out of memory. */
struct process **per_process_list(const struct trace_set *set, const struct filter *filter,
                                  bool is_by_rank, size_t *count);

#endif
