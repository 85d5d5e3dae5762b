/* Opens a summary that is not closed. Its header points at the latest copy of its totals, which
 * lies past the end of its other chunks. */
#ifndef READ_LATEST_TOTALS_H
#define READ_LATEST_TOTALS_H

#include "read/trace_set.h"

/* Loads all its chunks, and makes the copy's `recovered`. Gives 1, having loaded nothing, if the
 * recorder has closed it meanwhile: the process then has the new header. Else returns 0 or reports
 * a failure. */
int latest_totals_open(struct process *process);

#endif
