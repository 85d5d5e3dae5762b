! Tries the cache of definitions. Each event's field holds the number in the event's name.
program names
    use, intrinsic :: iso_c_binding
    use litl
    implicit none
    interface
        integer(c_int) function lookups() bind(c)
            import
        end function
    end interface
    type(litl_field) :: early
    character(len=400) :: name
    integer :: thread, i

    early = litl_field('early', 0)
    call probe()
    call litl_start('names.litl')
    call litl_pause()
    call probe()
    if (lookups() /= 0) error stop 'names are looked up while recording is off'
    call litl_resume()
    call probe()
    call probe()
    if (lookups() /= 6) error stop 'each definition should be looked up once'

    ! More names than the cache holds, of every length up to more than a key holds.
    !$omp parallel do num_threads(2) private(i, name)
    do thread = 0, 3
        do i = 1, 3000
            write (name, '(2a, i0)') 'n', repeat('_', mod(i, 350)), i
            call litl_event(name, litl_field(name(max(1, len_trim(name) - mod(i, 60) - 3):), i))
        end do
    end do
    call litl_stop()
contains
    ! These differ only in their kind, or in their field's name, type or presence.
    subroutine probe()
        call litl_event('same', early)
        call litl_begin('same', [early])
        call litl_end('same')
        call litl_end('same  ', litl_field('value', 1))
        call litl_counter('same', 2)
        call litl_counter('same', 2.5)
    end subroutine
end program
