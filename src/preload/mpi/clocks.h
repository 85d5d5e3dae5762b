/* Measures each node's clock against the lowest member's. All are collective; one thread calls. */
#ifndef PRELOAD_MPI_CLOCKS_H
#define PRELOAD_MPI_CLOCKS_H

#include <stdbool.h>

#include "format/sync.h"
#include "preload/mpi/calls.h"

/* Sorts the members into nodes. False if MPI fails. */
bool clocks_open(MPI_Comm members);

/* Gives the first measurement, and from then on the first and the latest. Null if MPI fails, or
 * unless clocks_open has succeeded. */
const struct sync *clocks_measure(void);

void clocks_close(void);

#endif
