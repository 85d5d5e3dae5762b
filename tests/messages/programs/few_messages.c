/* One rank's messages to itself, each of its own size. Usage: few_messages tags|wildcard */
#include <mpi.h>
#include <string.h>

static char out[64], in[64];

static void exchange(int tag, int size)
{
    MPI_Sendrecv(out, size, MPI_BYTE, 0, tag, in, sizeof in, MPI_BYTE, 0, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    exchange(1, 1);
    if (!strcmp(argv[1], "tags")) {
        MPI_Pcontrol(0);
        for (int tag = 0; tag < 9000; tag++)
            exchange(tag, 2);
        MPI_Pcontrol(1);
    } else {
#if MPI_VERSION >= 4
        MPI_Request request;

        MPI_Isendrecv(out, 3, MPI_BYTE, 0, 2, in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                      MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
        exchange(2, 4); /* the wildcard may have taken this one, for all that the trace says */
        exchange(3, 5);
    }
    exchange(1, 6);
    return MPI_Finalize();
}
