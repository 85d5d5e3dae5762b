! Spans, events and counters for Fortran 2008, over litl.h.
!
! Compiled modules suit one compiler only, so build this file with your program, and link liblitl.
! Any thread may call anything here, and nothing allocates. Trailing blanks are dropped from texts.
module litl
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: litl_start, litl_stop, litl_pause, litl_resume, litl_name_thread
    public :: litl_event, litl_begin, litl_end, litl_counter, litl_field

    integer(c_int), parameter :: kind_event = 1, kind_begin = 2, kind_end = 3, kind_counter = 4
    integer(c_int), parameter :: type_int = 1, type_double = 3, type_string = 5
    integer, parameter :: max_fields = 16, max_name = 63, max_text = 255

    ! Made by litl_field(name, value), from an integer, a real or a text. The name is cut at 63
    ! bytes, and a text at 255.
    type :: litl_field
        private
        integer(c_int) :: value_type
        integer(c_int64_t) :: bits
        character(kind=c_char, len=max_name + 1) :: name
        character(kind=c_char, len=max_text + 1) :: text
    end type

    type, bind(c) :: c_field
        type(c_ptr) :: name
        integer(c_int) :: value_type
    end type

    interface litl_field
        module procedure field_int32, field_int64, field_float, field_double, field_text
    end interface

    interface litl_counter
        module procedure count_int32, count_int64, count_float, count_double
    end interface

    interface
        subroutine litl_pause() bind(c)
        end subroutine

        subroutine litl_resume() bind(c)
        end subroutine

        integer(c_int) function c_start(path) bind(c, name='litl_start')
            import
            type(c_ptr), value :: path
        end function

        integer(c_int) function c_stop() bind(c, name='litl_stop')
            import
        end function

        subroutine c_name_thread(name) bind(c, name='litl_name_thread')
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine

        integer(c_int32_t) function c_define(kind, name, fields, count) bind(c, name='litl_define')
            import
            integer(c_int), value :: kind
            character(kind=c_char), intent(in) :: name(*)
            type(c_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
        end function

        subroutine c_emit(event, values) bind(c, name='litl_emit')
            import
            integer(c_int32_t), value :: event
            integer(c_int64_t), intent(in) :: values(*)
        end subroutine
    end interface

contains

    ! Assigning trim(from) // c_null_char would allocate, and so show up in a traced heap.
    pure recursive subroutine terminate(from, to)
        character(len=*), intent(in) :: from
        character(kind=c_char, len=*), intent(out) :: to
        integer :: length

        length = min(len_trim(from), len(to) - 1)
        to(:length) = from(:length)
        to(length + 1:length + 1) = c_null_char
    end subroutine

    ! With no path, it is LITL_OUTPUT, else trace.PID.litl. The status is 0 or a negative errno value.
    subroutine litl_start(path, status)
        character(len=*), intent(in), optional :: path
        integer, intent(out), optional :: status
        integer :: outcome

        if (present(path)) then
            outcome = start_at(path)
        else
            outcome = c_start(c_null_ptr)
        end if
        if (present(status)) status = outcome
    end subroutine

    integer function start_at(path)
        character(len=*), intent(in) :: path
        character(kind=c_char, len=len(path) + 1), target :: terminated

        call terminate(path, terminated)
        start_at = c_start(c_loc(terminated(1:1)))
    end function

    subroutine litl_stop(status)
        integer, intent(out), optional :: status
        integer :: outcome

        outcome = c_stop()
        if (present(status)) status = outcome
    end subroutine

    recursive subroutine litl_name_thread(name)
        character(len=*), intent(in) :: name
        character(kind=c_char, len=max_name + 1) :: terminated

        call terminate(name, terminated)
        call c_name_thread(terminated)
    end subroutine

    ! Being recursive keeps a procedure's variables on the stack, and so apart for each thread.
    recursive subroutine record(kind, name, fields)
        integer(c_int), intent(in) :: kind
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional, target :: fields(:)
        character(kind=c_char, len=len(name) + 1) :: terminated
        ! With one too many, the definition fails and the event counts as lost.
        type(c_field) :: described(max_fields + 1)
        integer(c_int64_t) :: values(max_fields + 1)
        integer :: count, i

        count = 0
        if (present(fields)) count = min(size(fields), max_fields + 1)
        do i = 1, count
            described(i) = c_field(c_loc(fields(i)%name(1:1)), fields(i)%value_type)
            values(i) = fields(i)%bits
            if (fields(i)%value_type == type_string) then
                values(i) = transfer([c_loc(fields(i)%text(1:1)), c_null_ptr], values(i))
            end if
        end do
        call terminate(name, terminated)
        call c_emit(c_define(kind, terminated, described, int(count, c_size_t)), values)
    end subroutine

    recursive subroutine litl_event(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        call record(kind_event, name, fields)
    end subroutine

    recursive subroutine litl_begin(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        call record(kind_begin, name, fields)
    end subroutine

    recursive subroutine litl_end(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        call record(kind_end, name, fields)
    end subroutine

    pure recursive type(litl_field) function field_int32(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: value

        call terminate(name, field%name)
        field%value_type = type_int
        field%bits = value
    end function

    recursive subroutine count_int32(name, value)
        character(len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: value

        call record(kind_counter, name, [field_int32('value', value)])
    end subroutine

    pure recursive type(litl_field) function field_int64(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value

        call terminate(name, field%name)
        field%value_type = type_int
        field%bits = value
    end function

    recursive subroutine count_int64(name, value)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value

        call record(kind_counter, name, [field_int64('value', value)])
    end subroutine

    pure recursive type(litl_field) function field_float(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_float), intent(in) :: value

        call terminate(name, field%name)
        field%value_type = type_double
        field%bits = transfer(real(value, c_double), field%bits)
    end function

    recursive subroutine count_float(name, value)
        character(len=*), intent(in) :: name
        real(c_float), intent(in) :: value

        call record(kind_counter, name, [field_float('value', value)])
    end subroutine

    pure recursive type(litl_field) function field_double(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: value

        call terminate(name, field%name)
        field%value_type = type_double
        field%bits = transfer(value, field%bits)
    end function

    recursive subroutine count_double(name, value)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: value

        call record(kind_counter, name, [field_double('value', value)])
    end subroutine

    pure recursive type(litl_field) function field_text(name, value) result(field)
        character(len=*), intent(in) :: name, value

        call terminate(name, field%name)
        call terminate(value, field%text)
        field%value_type = type_string
        field%bits = 0
    end function

end module
