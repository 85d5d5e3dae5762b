/* The tracing of calls, as the life of a job sees it. These are those of struct mpi_module. */
#ifndef PRELOAD_MPI_TRACED_CALLS_H
#define PRELOAD_MPI_TRACED_CALLS_H

#include "record/preload.h"

void tracing_begin_init(const struct caller *caller, bool has_threads);
void tracing_end_init(int result);
void tracing_set_stopped(bool is_stopped);

#endif
