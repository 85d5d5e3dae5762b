/* What all analyses of summaries share. */
#ifndef ANALYSIS_FILTER_SUMMARY_SCOPE_H
#define ANALYSIS_FILTER_SUMMARY_SCOPE_H

#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"
#include "read/totals_reader.h"

/* The thread of a TOTALS_THREAD row, if the filter wants it; else null. */
const struct thread *summary_thread(const struct filter *filter, const struct process *process,
                                    const uint64_t *row);

/* Whether some of the chosen summaries have added several threads up as one. */
bool summary_has_joint_threads(const struct trace_set *input, const struct filter *filter);

/* Says up to when those count that have not finished. */
void summary_note_end(const struct trace_set *input, const struct filter *filter,
                      struct notes *notes);

#endif
