/* A tool behind liblitl-mpi that holds rank LATE_RANK in MPI_Init until the file "gone" exists. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int MPI_Init(int *argc, char ***argv)
{
    const char *late = getenv("LATE_RANK");
    int result = PMPI_Init(argc, argv), rank;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    while (late && rank == strtol(late, NULL, 10) && access("gone", F_OK))
        usleep(1000);
    return result;
}
