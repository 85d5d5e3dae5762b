/* What the formats of heap profiles share: the state of one heap at one moment. */
#ifndef OUTPUT_EXPORT_PROFILE_H
#define OUTPUT_EXPORT_PROFILE_H

#include "analysis/heap/heap_analysis.h"
#include "output/export/export.h"

/* Replays the run, tells the user what is doubtful about it, and has `write` write
 * `analysis->state`. Returns 0 or reports a failure. */
int profile_export(struct export *export,
                   int (*write)(struct export *export, const struct heap_analysis *analysis));

#endif
