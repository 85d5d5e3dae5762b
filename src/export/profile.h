/* What the formats of heap profiles share: the state of one heap at one moment. */
#ifndef EXPORT_PROFILE_H
#define EXPORT_PROFILE_H

#include "export/export.h"
#include "heap/study.h"

/* Replays the run, tells the user what is doubtful about it, and has `write` write `study->state`.
 * Returns 0 or reports a failure. */
int profile_export(struct export *export,
                   int (*write)(struct export *export, const struct study *study));

#endif
