/* Measures each node's clock against rank 0's. Collective over MPI_COMM_WORLD; one thread calls. */
#ifndef MPI_CLOCKS_H
#define MPI_CLOCKS_H

#include <stdbool.h>

#include "format/sync.h"

/* Sorts the ranks into nodes. False if MPI fails. */
bool clocks_open(void);

/* Gives the first measurement, and from then on the first and the latest. Null if MPI fails, or
 * unless clocks_open has succeeded. */
const struct sync *clocks_measure(void);

void clocks_close(void);

#endif
