! Static data of each kind that Fortran has, and automatic arrays on OpenMP's threads.
module mesh
    implicit none
    integer, parameter :: mib = 131072 ! of doubles
    real(8) :: u(8 * mib)
contains
    subroutine smooth()
        real(8), save :: weights(mib)
        call touch(weights, mib)
    end
end

subroutine step()
    use mesh, only: mib
    real(8) :: a, b, c
    real(8), save :: work(2 * mib)
    common /grid/ a(3 * mib), b(3 * mib)
    common c(4 * mib)
    call touch(a, 3 * mib)
    call touch(b, 2 * mib)
    call touch(c, 4 * mib)
    call touch(work, 2 * mib)
end

subroutine relax(n)
    integer :: n
    real(8) :: line(n), halo
    common /halos/ halo(32768)
    !$omp threadprivate(/halos/)
    call touch(line, n)
    call touch(halo, 32768)
end

subroutine touch(values, n)
    integer :: n
    real(8) :: values(n)
    values = 1
end

program solver
    use mesh
    real(8), allocatable, save :: field(:)
    allocate(field(10 * mib))
    call touch(field, 7 * mib)
    call touch(u, 6 * mib)
    call smooth()
    call step()
    !$omp parallel num_threads(3)
    call relax(mib)
    !$omp end parallel
end
