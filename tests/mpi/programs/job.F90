! Marks the true time while MPI runs, through the binding that HEADER, MODULE or F08 chooses.
program job
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#endif
    implicit none
#if defined(HEADER)
    include 'mpif.h'
#endif
    interface
        subroutine mark() bind(c)
        end subroutine
    end interface
    integer :: status = -1, level = -1, ranks = 0

    if (command_argument_count() > 0) then
        call MPI_Init_thread(MPI_THREAD_FUNNELED, level, status)
        if (level < MPI_THREAD_FUNNELED) error stop 'no thread level'
    else
#if defined(F08)
        call MPI_Init()
        status = MPI_SUCCESS
#else
        call MPI_Init(status)
#endif
    end if
    if (status /= MPI_SUCCESS) error stop 'MPI did not start'
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
    if (ranks < 2) error stop 'this rank runs alone'
    call mark()
    status = -1
    call MPI_Finalize(status)
    if (status /= MPI_SUCCESS) error stop 'MPI did not finish'
end program
