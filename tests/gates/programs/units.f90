! Uses what Fortran's library keeps memory for. With an argument, it also leaks.
program units
    implicit none
    real, pointer :: field(:)
    character(32) :: text
    integer :: unit
    real :: number

    call random_number(number)
    print '(a, f8.3)', 'number', number
    write (text, '(i0)') 42
    read (text, *) number
    open (newunit=unit, file='units.txt')
    write (unit, '(f8.3)') number
    rewind (unit)
    read (unit, '(f8.3)') number
    close (unit)
    allocate (field(1000)) ! allocate
    if (command_argument_count() == 0) deallocate (field)
end program
