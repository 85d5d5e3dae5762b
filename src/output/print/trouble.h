/* The lines of a summary on what went wrong in a run, and what its trace lacks. */
#ifndef OUTPUT_PRINT_TROUBLE_H
#define OUTPUT_PRINT_TROUBLE_H

#include "output/print/print.h"

/* What only the events tell. */
struct trouble {
    uint64_t failed, largest_failed; /* allocations */
    bool was_paused;
};

/* Nothing for a whole trace of a run that went well. */
void print_trouble(struct out *out, const struct trace_set *input, const struct filter *filter,
                   const struct trouble *trouble, int64_t origin);

/* "killed by SIGSEGV after 1.500 s". */
void print_death(struct out *out, const struct process *process, int64_t origin);

#endif
