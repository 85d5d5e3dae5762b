! Has a procedure of each kind: in a module, external, and inside another.
module mesh
  implicit none
contains
  subroutine refine(x)
    real :: x
    x = x / 2
  end subroutine
end module

subroutine step(x)
  use mesh
  real :: x
  call refine(x)
  call smooth
contains
  subroutine smooth
    x = x + 1
  end subroutine
end subroutine

program solver
  real :: x = 4
  call step(x)
  print '(f3.1)', x
end program
