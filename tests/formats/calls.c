/* Made v2/calls.litl, on two ranks, with -finstrument-functions and --trace mpi,functions. */
#include <mpi.h>

static void step(int rank, int number)
{
    double sent[3] = {0}, got[3];

    MPI_Sendrecv(sent, 1 + number / 100, MPI_DOUBLE, !rank, 7, got, 3, MPI_DOUBLE, MPI_ANY_SOURCE,
                 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int number = 0; number < 300; number++)
        step(rank, number);
    return MPI_Finalize();
}
