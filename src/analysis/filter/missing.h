/* What is missing from the processes that a filter chooses, beyond their own gaps. */
#ifndef ANALYSIS_FILTER_MISSING_H
#define ANALYSIS_FILTER_MISSING_H

#include "analysis/filter/filter.h"

/* "ranks 1,4-7 of 8 are missing"; empty if the filter wants none that is. */
struct missing_ranks {
    char text[280];
    bool has_failed; /* memory ran out, so it is not known whether any is */
};

/* With `needs_allocations`, a rank that ran without allocation tracing is missing too. */
struct missing_ranks missing_ranks(const struct trace_set *input, const struct filter *filter,
                                   bool needs_allocations);

/* Whether the process's unseen thing of this number bears on what the filter chooses. */
bool missing_is_wanted(const struct filter *filter, const struct process *process, size_t number);

#endif
