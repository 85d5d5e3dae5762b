// MPI's C++ binding on one rank, with an exception that passes through the wrappers.
#include <mpi.h>

#include <cstdio>

static void throw_error(MPI_Comm *, int *, ...)
{
    throw 42;
}

int main()
{
    MPI_Errhandler handler;
    MPI_Request request;
    int value = 3;

    MPI::Init();
    MPI::COMM_WORLD.Bcast(&value, 1, MPI::INT, 0);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 2; i++)
        try {
            MPI_Isend(&value, 1, MPI_INT, 5, 0, MPI_COMM_WORLD, &request);
        } catch (int thrown) {
            value += thrown;
        }
    MPI::Finalize();
    std::printf("%d\n", value);
}
