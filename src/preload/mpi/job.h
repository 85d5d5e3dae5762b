/* A module's part in the life of a job. */
#ifndef PRELOAD_MPI_JOB_H
#define PRELOAD_MPI_JOB_H

#include <stdint.h>

#include "preload/mpi/calls.h"

/* Measures the clocks again, and tells the traces. Collective over `everyone`, a communicator of
 * ours that has all ranks. */
void job_measure_all(MPI_Comm everyone);

/* litl_mpi_merge, in merge.c. */
int job_merge(uintptr_t handle, const char *archive, const char *trace);

#endif
