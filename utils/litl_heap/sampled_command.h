/* What the commands that answer from page samples begin with. */
#ifndef UTILS_LITL_HEAP_SAMPLED_COMMAND_H
#define UTILS_LITL_HEAP_SAMPLED_COMMAND_H

#include "analysis/resident/sampled_heap.h"
#include "utils/litl_heap/heap_command.h"

/* As query_visit, for a choice of samples: writes the heap, the moment and the warnings. If none
 * was chosen, it reports why, and how to record them. */
int query_describe_samples(struct query *query, const struct sample_choice *choice);

/* After that: notes it if samples with these bytes have missed the heap's peak, or if what is not
 * resident may have been touched at another time. */
void query_note_missed_peak(struct query *query, const struct sample_choice *choice, uint64_t live,
                            uint64_t resident);

/* For a choice that has given nothing: reports why, and how to record samples. */
int query_report_no_sample(const struct query *query, const struct sample_choice *choice);

/* "near the peak", or as sample_choice_when. */
struct phrase query_sample_time(const struct query *query, const struct sample_choice *choice);

#endif
