! A region with a barrier, a critical section and a lock.
program regions
    use omp_lib
    integer(omp_lock_kind) :: lock
    integer :: total = 0, i

    call omp_init_lock(lock)
    !$omp parallel num_threads(2)
    !$omp do schedule(dynamic)
    do i = 1, 10
        !$omp critical
        total = total + i
        !$omp end critical
    end do
    call omp_set_lock(lock)
    total = total + 1
    call omp_unset_lock(lock)
    !$omp end parallel
    print *, total
end program
