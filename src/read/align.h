/* Puts the processes of several nodes on one timeline: the clock of rank 0's node. */
#ifndef READ_ALIGN_H
#define READ_ALIGN_H

#include "read/trace_set.h"

/* Sets each process's rank, lines, alignment, error bound and fork time. Call it after the last
 * file has been added and before any event is read. It costs nothing when no file is new. */
void align_input(struct trace_set *input);

#endif
