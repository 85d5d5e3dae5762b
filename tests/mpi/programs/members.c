/* Runs members_join for every choice of ranks, with a stand-in for the launcher. The others then
 * look for stray messages. Prints the number of choices. */
#include <stdio.h>

#include "preload/mpi/members.h"

static unsigned chosen;
static int asked;

static bool has(int rank)
{
    asked++;
    return chosen >> rank & 1;
}

static bool joins_rightly(int rank, int size)
{
    int place = 0, count = 1, wanted = __builtin_popcount(chosen);

    asked = 0;
    MPI_Comm comm = members_join(has);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_rank(comm, &place);
        MPI_Comm_size(comm, &count);
        MPI_Comm_free(&comm);
    }
    return count == wanted && place == __builtin_popcount(chosen & ((1u << rank) - 1)) &&
           asked <= 2 + size - wanted;
}

int main(void)
{
    MPI_Comm side;
    int rank, size, is_stray = 0;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &side);
    for (chosen = 0; chosen < 1u << size; chosen++) {
        bool is_right = !(chosen >> rank & 1) || joins_rightly(rank, size);

        MPI_Barrier(side);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &is_stray, MPI_STATUS_IGNORE);
        MPI_Barrier(side);
        if (!is_right || is_stray) {
            fprintf(stderr, "rank %d of set %#x: %s\n", rank, chosen, is_stray ? "stray" : "wrong");
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    if (!rank)
        printf("%u\n", chosen);
    return MPI_Finalize();
}
