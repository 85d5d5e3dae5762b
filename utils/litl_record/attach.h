/* litl_record --attach: records a process that is running already, for a while. */
#ifndef UTILS_LITL_RECORD_ATTACH_H
#define UTILS_LITL_RECORD_ATTACH_H

#include "utils/litl_record/launch.h"

/* Records `launch->pid` with the settings in this process's environment, until a signal comes, the
 * process ends the recording, or `duration` nanoseconds have passed, unless that is 0. Returns 0
 * with a trace to gather, 1 with one that the process has yet to close, or reports a failure. */
int attach_record(struct launch *launch, uint64_t duration, struct report *report);

#endif
