/* A whole run in a fixed number of steps: its chart, its marks and its flame graphs. */
#ifndef UTILS_LITL_HEAP_TIMELINE_H
#define UTILS_LITL_HEAP_TIMELINE_H

#include "utils/litl_heap/heap_command.h"

/* Replays the run, goes to the moment, and writes all three. Returns 0 or reports a failure. */
int timeline_write(struct query *query);

#endif
