! Uses MPI through the module MODULE. With an argument, it forgets a communicator and a datatype.
program objects
    use MODULE
    implicit none
#ifdef F08
    type(MPI_Comm) :: comm
    type(MPI_Datatype) :: pair
    type(MPI_Win) :: window
    type(MPI_File) :: file
    type(MPI_Request) :: request
#else
    integer :: comm, pair, window, file, request
#endif
    integer :: error, rank, cells(4), sums(4)
    integer(MPI_ADDRESS_KIND), parameter :: bytes = 16

    call MPI_Init(error)
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, error) ! communicator
    call MPI_Comm_rank(comm, rank, error)
    call MPI_Type_vector(2, 1, 2, MPI_INTEGER, pair, error) ! datatype
    call MPI_Type_commit(pair, error)
    cells = rank
    call MPI_Irecv(sums, 1, pair, rank, 0, comm, request, error)
    call MPI_Send(cells, 1, pair, rank, 0, comm, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call MPI_Allreduce(cells, sums, 4, MPI_INTEGER, MPI_SUM, comm, error)
    call MPI_Win_create(cells, bytes, 4, MPI_INFO_NULL, comm, window, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Win_free(window, error)
    call MPI_File_open(comm, 'objects.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
    call MPI_File_write_all(file, sums, 4, MPI_INTEGER, MPI_STATUS_IGNORE, error)
    call MPI_File_close(file, error)
    print *, sums(1)
    if (command_argument_count() == 0) then
        call MPI_Type_free(pair, error)
        call MPI_Comm_free(comm, error)
    end if
    call MPI_Finalize(error)
end program
