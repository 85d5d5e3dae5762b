/* Ranks of unequal size that poll and wait. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, word = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    void *volatile grid = malloc((size_t)(rank + 1) << 24);
    for (int step = 0; step < 200; step++) {
        MPI_Request request;

        MPI_Irecv(&word, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&step, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
        for (int is_done = 0; !is_done;)
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(grid);
    return MPI_Finalize();
}
