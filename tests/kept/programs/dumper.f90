program dumper
    use litl
    implicit none
    integer :: status

    call litl_start('run.litl')
    call litl_event('before')
    call litl_dump('copy.litl  ', status)
    if (status /= 0) stop 1
    call litl_event('between')
    call litl_dump()
    call litl_event('after')
    call litl_stop()
end program
