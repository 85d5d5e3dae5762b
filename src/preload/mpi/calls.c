/* Fills the table of MPI's calls. */
#include "config.h"

#include "preload/mpi/calls.h"

#ifdef MPI_IS_LINKED
#define LINK_CALL(name) .name = PMPI_##name,
struct mpi_calls mpi = {MPI_CALLS(LINK_CALL)};
#else
struct mpi_calls mpi;
#endif

#define BIND_CALL(name) has_all &= (*(void **)&mpi.name = lookup("PMPI_" #name)) != NULL;
#define BIND_HANDLE(name) has_all &= (mpi.name = lookup(#name)) != NULL;

bool mpi_bind(void *(*lookup)(const char *name))
{
    bool has_all = true;

    MPI_CALLS(BIND_CALL)
    MPI_HANDLES(BIND_HANDLE)
    return has_all;
}
