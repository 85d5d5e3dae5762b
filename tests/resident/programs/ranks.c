/* Each rank touches 4 MiB more than the one before, and some memory that MPI has given it. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define MIB (1L << 20)

void *domain;

int main(int argc, char **argv)
{
    MPI_Win window;
    void *buffer, *segment;
    int rank;

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    domain = memset(malloc((size_t)(rank + 1) * 4 * MIB), 1, (size_t)(rank + 1) * 4 * MIB);
    MPI_Alloc_mem(3 * MIB, MPI_INFO_NULL, &buffer);
    memset(buffer, 1, 3 * MIB);
    MPI_Win_allocate_shared(5 * MIB, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &segment, &window);
    memset(segment, 1, 5 * MIB);
    /* Giving back a large block brings a sample, while MPI still has all that. */
    buffer = memset(malloc(64 * MIB), 1, 64 * MIB);
    MPI_Barrier(MPI_COMM_WORLD);
    free(buffer);
    MPI_Win_free(&window);
    MPI_Finalize();
}
