/* What the commands that answer from page samples begin with. */
#ifndef UTILS_LITL_HEAP_SAMPLED_COMMAND_H
#define UTILS_LITL_HEAP_SAMPLED_COMMAND_H

#include "analysis/resident/sampled_heap.h"
#include "utils/litl_heap/heap_command.h"

/* As query_visit, for a choice of samples: writes the heap, the moment and the warnings. If none
 * was chosen, it reports why, and how to record them. */
int query_describe_samples(struct query *query, const struct sample_choice *choice);

/* After that: notes it if the samples, which have so many live bytes, have missed the peak. */
void query_note_missed_peak(struct query *query, const struct sample_choice *choice, uint64_t live);

#endif
