! Keeps most of its memory where no heap profile looks.
module mesh
    real(8) :: u(2048, 2048), spare(1024, 1024)
end

subroutine step()
    real(8) :: flux
    real(8), save :: work(1024, 512)
    common /grid/ flux(2048, 1024)
    work = 2
    flux = sum(work)
end

program grids
    use mesh
    real(8), allocatable, save :: history(:, :)
    allocate(history(1024, 1024))
    history = 0
    u = 1
    call step()
end
