/* Words the gaps that keep messages from being matched. */
#ifndef ANALYSIS_WAITS_MISSING_CALLS_H
#define ANALYSIS_WAITS_MISSING_CALLS_H

#include "analysis/common/notes.h"
#include "analysis/messages/ranks.h"

/* For a set that has been read. Gives a bit for each enum gap. */
unsigned missing_calls_note(const struct trace_set *set, const struct ranks *ranks, bool was_paused,
                            struct notes *notes);

#endif
