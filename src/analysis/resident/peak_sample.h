/* The one rule for the page sample that stands for a process's peak.
 *
 * It is the last sample within a hundredth of the largest, by the size of the choice's subject.
 * Allocators keep what is freed, so an eighth of what the heap is below its highest level counts
 * against a sample: the recorder samples growth by eighths, and the last of those is to win over
 * one from after the work. */
#ifndef ANALYSIS_RESIDENT_PEAK_SAMPLE_H
#define ANALYSIS_RESIDENT_PEAK_SAMPLE_H

#include "analysis/resident/sample_choice.h"

/* Moves each chosen sample there, and sets the peaks if they are wanted. It replays each process
 * alone. Returns 0 or reports a failure. */
int peak_samples_choose(struct sample_choice *choice, const struct heap_scope *scope);

#endif
