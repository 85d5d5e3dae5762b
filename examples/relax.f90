! Relaxes a rod toward its steady temperature, and records each sweep to relax.litl.
program relax
    use litl
    implicit none
    double precision :: rod(0:64), change, before
    integer :: sweep, i

    call litl_start('relax.litl')
    call litl_event('setup', litl_field('points', size(rod)), litl_field('method', 'Gauss-Seidel'))
    rod = 0
    rod(0) = 1
    do sweep = 1, 3
        call litl_begin('sweep', litl_field('number', sweep))
        change = 0
        do i = 1, 63
            before = rod(i)
            rod(i) = (rod(i - 1) + rod(i + 1)) / 2
            change = max(change, abs(rod(i) - before))
        end do
        call litl_end('sweep')
        call litl_counter('change', change)
    end do
    call litl_stop()
end program
