/* A barrier that can be given up, made of single messages up and down a wide tree.
 *
 * MPI_Ibarrier will not do: it cannot be cancelled, and would pair with the next collective call of
 * a rank that lacks the library. Here a parent writes only to children that it has heard from, so
 * such a rank gets a stray message only if it is one of the few parents, and with a rare tag. */
#include "config.h"

#include "mpi/roll_call.h"

#include "base/bytes.h"
#include "mpi/wait.h"

#define CHILDREN 32
#define TAG 32749 /* every MPI has tags up to 32767 */

static bool tell(int rank)
{
    MPI_Request request;

    return PMPI_Isend(NULL, 0, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, &request) == MPI_SUCCESS &&
           PMPI_Request_free(&request) == MPI_SUCCESS;
}

static bool hear(int rank, int64_t patience)
{
    MPI_Request request;

    if (PMPI_Irecv(NULL, 0, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, &request) != MPI_SUCCESS)
        return false;
    if (wait_asleep(&request, patience))
        return true;
    PMPI_Cancel(&request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    return false;
}

static bool call_once(int rank, int size, int64_t patience)
{
    int first = (int)MIN((int64_t)rank * CHILDREN + 1, size), parent = (rank - 1) / CHILDREN;
    int end = first + MIN(CHILDREN, size - first);

    for (int child = first; child < end; child++)
        if (!hear(child, patience))
            return false;
    if (rank && !(tell(parent) && hear(parent, patience)))
        return false;
    for (int child = first; child < end; child++)
        if (!tell(child))
            return false;
    return true;
}

bool roll_call(int64_t patience)
{
    int rank, size;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    /* A rank that comes late finds the messages of some that have given up since. Those do not
     * answer again. */
    for (int round = 0; round < 2; round++)
        if (!call_once(rank, size, patience))
            return false;
    return true;
}
