! Makes each call of the module, with each type of value.
program fields
    use, intrinsic :: iso_fortran_env
    use, intrinsic :: iso_c_binding, only: c_bool
    use litl
    implicit none
    character(len=20) :: name = 'run.litl'
    character(len=*), parameter :: two_bytes = char(195) // char(169)
    character(len=*), parameter :: four_bytes = char(240) // char(159) // char(152) // char(128)
    integer :: status, thread, i

    call litl_start('no/such/folder/run.litl', status)
    if (status /= -2) error stop 'expected ENOENT'
    call litl_start(name, status)
    if (status /= 0) error stop 'cannot start'
    call litl_name_thread('main thread  ')
    call litl_begin('a  ', [litl_field('i', -huge(1_int32)), litl_field('l', huge(1_int64)), &
                            litl_field('f', 0.5), litl_field('d', 1d300), litl_field('s ', ' x  ')])
    call litl_end('a', [litl_field('long', repeat('y', 300))])
    call litl_counter('b', -3)
    call litl_counter('c', 2_int64**32)
    call litl_counter('d', 0.25)
    call litl_event('e', litl_field('b', -127_int8 - 1_int8), litl_field('h', huge(1_int16)), &
                    litl_field('yes', .true.), litl_field('no', .false._c_bool), litl_field('5', 5), &
                    litl_field('6', 6), litl_field('7', 7), litl_field('8', 8))
    call litl_begin('f', litl_field(repeat('n', 62) // two_bytes, repeat('y', 252) // four_bytes))
    call litl_end('f', litl_field('whole', repeat('y', 253) // two_bytes // two_bytes))
    call litl_counter('g', -8_int8)
    call litl_counter('h', -16_int16)
    call litl_event('overfull', [(litl_field(achar(iachar('a') + i), i), i=0, 19)])
    call litl_pause()
    if (litl_is_recording()) error stop 'it is paused'
    call litl_event('paused')
    call litl_resume()
    if (.not. litl_is_recording()) error stop 'it has resumed'
    call litl_event('resumed')

    !$omp parallel do num_threads(2) private(i, name)
    do thread = 0, 1
        write (name, '(a, i0)') 'thread ', thread
        do i = 1, 20000
            call litl_event(name, [litl_field('number', thread)])
        end do
    end do
    call litl_stop(status)
    if (status /= 0) error stop 'cannot stop'
end program
