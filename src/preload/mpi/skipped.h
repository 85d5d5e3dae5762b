/* Keeps count of the calls that a pause hides, so that readers can match the later ones. The
 * contract is at MPI_OP_SKIPPED. */
#ifndef PRELOAD_MPI_SKIPPED_H
#define PRELOAD_MPI_SKIPPED_H

#include "preload/mpi/state.h"

#pragma GCC visibility push(hidden)

/* Takes an event in place of the trace. It has a word for each bit of `set`. */
__attribute__((cold)) void skipped_take(unsigned event, litl_kind_t kind, uint32_t set,
                                        const uint64_t *words);

/* Records what has been kept. Call it before a call that is to be recorded. False if a new pause
 * has cut it short. */
__attribute__((cold)) bool skipped_flush(void);

#pragma GCC visibility pop

#endif
