/* Writes one archive from the inputs of all ranks, through MPI-IO. All calls are collective. */
#ifndef PRELOAD_MPI_GATHER_H
#define PRELOAD_MPI_GATHER_H

#include "preload/mpi/calls.h"
#include "read/trace_set.h"

/* Gives every rank the result of the lowest that has failed. Only that one keeps its message. */
int gather_agree(MPI_Comm comm, int result, struct report *report);

/* Gives every rank a copy of rank 0's bytes, to be freed, with a zero after them. Agreed. */
int gather_share(MPI_Comm comm, const char *bytes, uint64_t size, char **copy, uint64_t *copy_size,
                 struct report *report);

/* Gives rank 0 every rank's words in `*all`, and unless `layout` is null, the ranks' counts and
 * then their places. Both are to be freed, whatever the result. A null `own` is a lack of memory.
 * Agreed.
 */
int gather_words(MPI_Comm comm, const void *own, uint64_t count, uint64_t total, void **all,
                 int **layout, struct report *report);

/* jobs_check, over all ranks' processes. `first` is the number of this rank's first. Agreed. */
int gather_check_jobs(MPI_Comm comm, struct trace_set *input, uint64_t first, uint64_t total);

/* Members go in the order of the ranks. `output` counts on rank 0 only. The result is agreed. */
int gather_archive(MPI_Comm comm, struct trace_set *input, const char *output);

#endif
