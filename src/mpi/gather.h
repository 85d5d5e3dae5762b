/* Writes one archive from the inputs of all ranks, through MPI-IO. All calls are collective. */
#ifndef MPI_GATHER_H
#define MPI_GATHER_H

#include <mpi.h>

#include "read/input.h"

/* Gives every rank the result of the lowest that has failed. Only that one keeps its message. */
int gather_agree(MPI_Comm comm, int result, struct report *report);

/* Gives every rank a copy of rank 0's bytes, to be freed, with a zero after them. Agreed. */
int gather_share(MPI_Comm comm, const char *bytes, uint64_t size, char **copy, uint64_t *copy_size,
                 struct report *report);

/* Members go in the order of the ranks. `output` counts on rank 0 only. The result is agreed. */
int gather_archive(MPI_Comm comm, struct input *input, const char *output);

#endif
