! Records names of each length that are all "a" but for one "b", twice, so that the second comes from
! the cache. The value says where the "b" is. Then come calls with each number of fields.
program spellings
    use litl
    implicit none
    character(len=80) :: name
    type(litl_field) :: fields(8)
    integer :: length, place, round, i

    call litl_start('spellings.litl')
    do length = 0, 66
        do place = 0, length
            if (length > 26 .and. mod(place + length, 7) /= 0) cycle
            name = repeat('a', length)
            if (place > 0) name(place:place) = 'b'
            do round = 1, 2
                call litl_event(name(:length), litl_field('event', 100 * length + place))
                call litl_event('field', litl_field(name(:length), 100 * length + place))
            end do
            if (place == length) call litl_event('field', litl_field(name(:length + 3), 100 * length + place))
        end do
    end do
    fields = [(litl_field(achar(iachar('0') + i), i), i=1, 8)]
    do round = 1, 2
        do i = 0, 8
            call litl_begin('counts', fields(:i))
        end do
        call litl_begin('counts', fields(8:1:-3))
        call litl_end('counts', fields(1), fields(2))
        call litl_end('counts', fields(1), fields(2), fields(3))
        call litl_end('counts', fields(1), fields(2), fields(3), fields(4))
        call litl_end('counts', fields(1), fields(2), fields(3), fields(4), fields(5))
        call litl_end('counts', fields(1), c=fields(3))
        call litl_end('counts', fields(1), fields(2), d=fields(4))
        call litl_end('counts', fields(1), h=fields(8))
    end do
    call litl_stop()
end program
