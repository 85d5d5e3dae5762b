/* What a trace itself says is missing from the part that a filter chooses. */
#ifndef ANALYSIS_FILTER_KNOWN_GAPS_H
#define ANALYSIS_FILTER_KNOWN_GAPS_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"

enum gap_subject { GAPS_OF_CALLS, GAPS_OF_MALLOC, GAPS_OF_NAMED_HEAP };

/* Gives the gaps, and notes each unless `notes` is null. `effect` says what a loss or damage does
 * to the figures. Damage to events is known only once they have been read. */
unsigned known_gaps(const struct trace_set *input, const struct filter *filter,
                    enum gap_subject subject, const char *effect, struct notes *notes);

#endif
