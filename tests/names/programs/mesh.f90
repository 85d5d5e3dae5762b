! Leaks from a module's procedure, one inside it, a submodule's and an external one.
module mesh
  implicit none
  interface
    module subroutine coarsen()
    end subroutine
  end interface
  character, pointer :: cells(:)
contains
  subroutine refine()
    allocate (cells(1001))
    call split()
  contains
    subroutine split()
      allocate (cells(1002))
    end subroutine
  end subroutine
end module

submodule(mesh) details
contains
  module subroutine coarsen()
    call join()
  end subroutine
  subroutine join()
    allocate (cells(1003))
  end subroutine
end submodule

subroutine set_mp_size()
  use mesh
  allocate (cells(1004))
  nullify (cells)
end subroutine

program model
  use mesh
  call refine()
  call coarsen()
  call set_mp_size()
end program
