! The Fortran loops of fortran.c. Each makes as many calls as it is told.
subroutine fortran_loop(shape, count) bind(c)
    use, intrinsic :: iso_c_binding
    use litl
    implicit none
    integer(c_int), value :: shape, count
    integer :: i

    select case (shape)
    case (0)
        do i = 1, count
            call litl_event('solve_pressure')
        end do
    case (1)
        do i = 1, count
            call litl_counter('residual', 1d0 * i)
        end do
    case (2)
        do i = 1, count
            call litl_event('step', litl_field('i', i), litl_field('x', 1d0 * i), litl_field('j', -i))
        end do
    case (3)
        do i = 1, count
            call litl_event('step', [litl_field('i', i), litl_field('x', 1d0 * i), litl_field('j', -i)])
        end do
    case (4)
        do i = 1, count
            if (litl_is_recording()) then
                call litl_event('step', litl_field('i', i), litl_field('x', 1d0 * i), litl_field('j', -i))
            end if
        end do
    end select
end subroutine
