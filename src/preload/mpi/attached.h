/* Tracing that begins in the middle of a run, and may begin again. */
#ifndef PRELOAD_MPI_ATTACHED_H
#define PRELOAD_MPI_ATTACHED_H

#include "preload/mpi/span.h"

#pragma GCC visibility push(hidden)

/* Once set, it stays. */
extern atomic_bool calls_are_attached;

/* Hooks the calls. It calls no MPI, so any thread may do that. */
void attached_start(void);

/* Only changes a flag. */
void attached_stop(void);

/* With ATTEND_ATTACHED, in a thread that is about to call MPI: starts the tables, if MPI runs. */
__attribute__((cold)) void attached_meet_call(void);

#pragma GCC visibility pop

#endif
