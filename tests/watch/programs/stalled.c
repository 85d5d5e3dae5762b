/* Rank 0 waits for rank 1 twice, first in a receive and then by polling. Rank 1 goes on when the
 * files "first" and "second" appear. */
#include <litl.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile block;

static void send_after(const char *file)
{
    LITL_BEGIN("dawdle");
    while (access(file, F_OK))
        usleep(2000);
    LITL_END("dawdle");
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Request request;
    int rank, is_done = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    block = malloc((size_t)(rank + 1) * 50000000);
    if (rank) {
        send_after("first");
        send_after("second");
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        for (unsigned i = 0; !is_done; i++) {
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
            if (i % 100 == 0)
                usleep(500);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
