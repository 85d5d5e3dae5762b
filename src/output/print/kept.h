/* The lines of a summary that say which part of the run is kept. A whole run has none. */
#ifndef OUTPUT_PRINT_KEPT_H
#define OUTPUT_PRINT_KEPT_H

#include "analysis/filter/filter.h"
#include "base/out.h"

void print_kept(struct out *out, const struct trace_set *input, const struct filter *filter,
                int64_t origin);

/* Its line starts with a newline, and does not end with one. */
void print_process_kept(struct out *out, const struct process *process, int64_t origin);

#endif
