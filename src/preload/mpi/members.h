/* Makes a communicator of the ranks that have liblitl-mpi. No other rank is sent anything. */
#ifndef PRELOAD_MPI_MEMBERS_H
#define PRELOAD_MPI_MEMBERS_H

#include "preload/mpi/calls.h"

/* Every rank of which `has` is true calls it. Gives MPI_COMM_NULL to one that is alone among ranks
 * without the library, and when out of memory. */
MPI_Comm members_join(bool (*has)(int rank));

#endif
