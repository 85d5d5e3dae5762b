! The same calls through mpif.h, use mpi (-DMODULE) or use mpi_f08 (-DF08), on one rank.
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(F08)
  type(MPI_Comm) :: comm
  type(MPI_Request) :: requests(2)
#else
#if !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: comm, requests(2)
#endif
  integer :: sent(3) = [1, 2, 3], got(9), error, i
  logical :: flag

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Irecv(got, 9, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, requests(1), error)
  do i = 1, 5
    call MPI_Test(requests(1), flag, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Isend(sent, 3, MPI_INTEGER, 0, 7, comm, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 2, MPI_INTEGER, comm, error)
  call MPI_Barrier(comm, error)
  call MPI_Finalize(error)
  print '(I0)', got(3)
end program
