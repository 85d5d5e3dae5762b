/* Turns a ring into the plain form of a trace that is kept from some time. */
#ifndef READ_CUT_RING_OPEN_H
#define READ_CUT_RING_OPEN_H

#include "read/recover.h"

/* Takes a process that has only its header. Its source then reads a closed member, whose length,
 * index and kind are in that header; it keeps its own flags, but for what was found to be missing.
 * The caller frees `recovery`. Returns 0 or reports a failure. */
int ring_open(struct process *process, struct recovery *recovery);

#endif
