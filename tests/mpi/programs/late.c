/* A tool behind liblitl-mpi that holds rank LATE_RANK in MPI_Init, after the others have left it.
 */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int MPI_Init(int *argc, char ***argv)
{
    const char *late = getenv("LATE_RANK");
    int result = PMPI_Init(argc, argv), rank;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (late && rank == strtol(late, NULL, 10))
        usleep(500000);
    return result;
}
