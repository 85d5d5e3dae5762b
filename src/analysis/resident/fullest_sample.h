/* The page sample that best shows a heap's blocks.
 *
 * The one with the most resident memory often will not do. It may be from after the last frees,
 * whose pages the allocator has kept, or from just after the set-up, when no thread has worked. */
#ifndef ANALYSIS_RESIDENT_FULLEST_SAMPLE_H
#define ANALYSIS_RESIDENT_FULLEST_SAMPLE_H

#include "analysis/resident/sampled_heap.h"

/* As sample_choice_make. But with no moment, or the peak, it takes each process's last sample
 * within a twentieth of the fullest. A sample is as full as the lesser of its resident memory and
 * the bytes then live. */
int sample_choice_make_fullest(struct sample_choice *choice, struct heap_analysis *analysis,
                               const struct moment *moment);

/* As sample_choice_when, for such a choice. */
struct phrase sample_choice_when_fullest(const struct sample_choice *choice,
                                         const struct moment *moment);

#endif
