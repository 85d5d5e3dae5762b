! Each allocation has its own size. "!= SIZE NAME" says what tests/names/arrays.py is to find: a list
! of the statement's names, of which only the one before | may be left; or - for none.
module shapes
  implicit none
  type cell
    real, allocatable :: u(:)
  end type
  type, extends(cell) :: wide_cell
    real, pointer :: p(:)
  end type
  type grid_t
    type(wide_cell) :: cells(3)
  end type
  real, allocatable :: shared(:), renamed(:)
contains
  function twice(n)
    integer, intent(in) :: n
    real :: twice(n)
    twice = 2
  end function

  function made(n)
    integer, intent(in) :: n
    real, allocatable :: made(:)
    allocate(made(n + 30))                                       != 30 made
  end function

  function returned(n) &
      result(values)
    integer, intent(in) :: n
    real, allocatable :: values(:)
    allocate(values(n + 31))                                     != 31 values
  end function

  subroutine extend(this, n)
    class(cell) :: this
    integer, intent(in) :: n
    select type (this)
    type is (wide_cell)
      allocate(this%p(n + 32 + count(shared > 1)))               != 32 this%p
    end select
  end subroutine
end module

program arrays
  use shapes, other => renamed
  use far
  implicit none
  real, allocatable :: u(:,:), a(:), b(:), c(:), d(:), e(:), f(:), g(:), h(:), k(:), m(:), allocate(:)
  real, allocatable :: copy(:), sum(:), joined(:), first(:), second(:), tabbed(:), inner_one(:), x(:)
  character(:), allocatable :: text
  character(40) :: message
  type(grid_t) :: grid
  real, allocatable :: picked(:)
  integer, allocatable :: order(:)
  integer :: n, ierr

  n = 1000 + command_argument_count()
  allocate(u(n + 1, 1))                                          != 1 u
  allocate(a(n + 2), b(n + 3), stat=ierr, errmsg=message)        != 2 a|a, b != 3 b|a, b
  allocate(c(n + 4), & ! allocate(wrong(n))
    ! a comment between the lines, with a ' in it

    & d(n + 5), shar&
    &ed(n + 6))                      != 4 c|c, d, shared != 5 d|c, d, shared != 6 shared|c, d, shared
  allocate(grid%cells(n - 998)%u(n + 7))                         != 7 grid%cells%u
  allocate(grid % cells(1) % p(n + 8))                           != 8 grid%cells%p
  allocate(real(kind=4) :: e(n + 9))                             != 9 e
  allocate(character(len=4 * (n + 10)) :: text)                  != 10 text
  if (.not. allocated(f) .and. n > 0) allocate(f(n + 11), source=1.5e0) != 11 f
  message = 'allocate(secret(n)); ! &'; allocate(first(n + 12)); allocate(second(n + 13)) != 12 first != 13 second
10 ALLOCATE (G(N + 14))                                          != 14 g
	allocate	(tabbed(n + 15))	                                 != 15 tabbed
  allocate(other(n + 16))                                        != 16 other
  allocate(distant(n + 17))                                      != 17 distant
  allocate(allocate(n + 18))                                     != 18 allocate
  include 'arrays.inc'                                           != 19 h
  associate (one => grid%cells(3))
    allocate(one%u(n + 20))                                      != 20 one%u
  end associate
  block
    real, allocatable :: local(:)
    allocate(local(n + 21))                                      != 21 local
    call keep(local)
  end block
  call inner
  u = 0; a = 0; b = 0; c = 0
  allocate(k, mold=a)                                            != 2 k
  copy = b                                                       != 3 copy
  sum = 2 * c + sqrt(c)                                          != 4 sum
  ! These have temporaries, which no array may be blamed for.
  allocate(m, source=twice(n + 23) + twice(n + 23))              != 23 -
  order = [(1, ierr = 1, n + 26)]; allocate(picked(n + 26))      != 26 picked
  picked = a(order + 1)                                          != 26 -
  joined = [twice(n + 24), 1.0]                                  != 24 - != 25 -
  shared = 0; call extend(grid%cells(2), n)
  x = returned(n)
  x = made(n)                                                    != 30 -
  call keep(u); call keep(a); call keep(b); call keep(c); call keep(d); call keep(e); call keep(f)
  call keep(g); call keep(h); call keep(k); call keep(m); call keep(allocate); call keep(copy)
  call keep(sum); call keep(joined); call keep(first); call keep(second); call keep(tabbed)
  call keep(picked); call keep(inner_one); call keep(x); call keep_text(text); call keep_grid(grid)
  call fixed(n)
  call preprocessed(n)
contains
  subroutine inner
    allocate(inner_one(n + 22))                                  != 22 inner_one
  end subroutine
end program
