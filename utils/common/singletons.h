/* An MPI that does not understand its launcher makes each task a job of its own. All of them would
 * then do the whole work, and replace each other's output. */
#ifndef UTILS_COMMON_SINGLETONS_H
#define UTILS_COMMON_SINGLETONS_H

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/rank.h"

/* Call it after MPI_Init. In such a job, it returns only in the first task. */
static inline void singletons_keep_one(void)
{
    int size;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > 1 || rank_world_size() < 2 || rank_of_process() < 1)
        return;
    fprintf(stderr,
            "%s: MPI has started task %lld of %lld alone, so it leaves the work to task 0; use "
            "this MPI's own launcher, or another --mpi of srun\n",
            program_invocation_short_name, (long long)rank_of_process(),
            (long long)rank_world_size());
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

#endif
