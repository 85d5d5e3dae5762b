/* Each rank sends to the next in a circle. A message's size tells its sender and its step. */
#include <litl.h>
#include <mpi.h>

#define STEPS 20

int main(int argc, char **argv)
{
    static char out[1000], in[1000];
    int rank, size, has_come;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request;

        LITL_SCOPE("step", LITL_INT("number", step));
        MPI_Irecv(in, sizeof in, MPI_BYTE, step % 2 ? MPI_ANY_SOURCE : (rank + size - 1) % size,
                  step, MPI_COMM_WORLD, &request);
        for (int poll = 0; poll < 5; poll++)
            MPI_Iprobe(MPI_ANY_SOURCE, 999, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        MPI_Send(out, 100 * rank + step, MPI_BYTE, (rank + 1) % size, step, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    /* A field that only one rank has. */
    if (rank == 2) {
        LITL_SCOPE("extra", LITL_DOUBLE("number", 0.5), LITL_STRING("reason", "only here"));
        MPI_Send(out, 7, MPI_BYTE, 0, 77, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
