/* A process's limits on memory, for the summary. */
#ifndef OUTPUT_PRINT_MEMORY_LIMITS_H
#define OUTPUT_PRINT_MEMORY_LIMITS_H

#include "output/print/print.h"

/* Starts a line, unless they were not recorded. */
void print_limits(struct out *out, const struct process *process);

#endif
