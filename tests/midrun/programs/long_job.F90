! As long_job.c, in brief: it exchanges on a communicator from its start, until it finds "hang".
program long_job
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
#ifdef F08
  type(MPI_Comm) :: reversed
#else
  integer :: reversed
#endif
  interface
    subroutine usleep(microseconds) bind(c)
      use iso_c_binding
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer :: me, error, out(3), in(3), order(1)
  logical :: must_hang

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -me, reversed, error)
  call tell('ready')
  out = me
  order = 0
  do while (order(1) == 0)
    call MPI_Sendrecv(out, 3, MPI_INTEGER, 2 - mod(me + 1, 3), 4, in, 3, MPI_INTEGER, 2 - mod(me + 2, 3), 4, &
                      reversed, MPI_STATUS_IGNORE, error)
    call usleep(20000)
    inquire (file='hang', exist=must_hang)
    if (must_hang) order = 1
    call MPI_Bcast(order, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
  end do
  call tell('hung')
  call MPI_Recv(in, 3, MPI_INTEGER, mod(me + 1, 3), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Finalize(error)

contains

  subroutine tell(what)
    character(*), intent(in) :: what

    open (10, file='new.'//char(48 + me))
    write (10, '(i0)') getpid()
    close (10)
    call rename('new.'//char(48 + me), what//'.'//char(48 + me))
  end subroutine
end program
