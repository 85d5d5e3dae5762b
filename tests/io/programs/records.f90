! Writes formatted and unformatted records, and reads them back.
program records
  implicit none
  integer :: i, number
  real :: field(50000) = 1

  open (10, file='table', status='replace')
  open (11, file='field', form='unformatted', status='replace')
  write (10, '(i8)') (i, i=1, 5000)
  write (11) field
  rewind (10)
  rewind (11)
  read (10, *) number
  read (11) field
  print *, number, sum(field)
end program records
