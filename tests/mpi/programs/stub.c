/* An MPI of one rank, such as serial builds of solvers bring. With PROFILED it looks like a real
 * one of an unknown ABI. */
int MPI_Init(int *argc, char ***argv);

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return 42;
}

#ifdef PROFILED
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
#endif
