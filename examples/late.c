/* Two MPI ranks, one of which keeps the other waiting. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double cells[100] = {0};
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Recv(cells, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        usleep(30000);
        MPI_Send(cells, 10, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
