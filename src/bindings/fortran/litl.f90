! Spans, events and counters for Fortran 2008, over litl.h and the library's fortran.c.
!
! Compiled modules suit one compiler only, so build this file with your program, optimised, and link
! liblitl. Any thread may call anything here, and nothing allocates. Trailing blanks are dropped from
! texts. Procedures are recursive, which keeps their variables on the stack of each thread.
module litl
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: litl_start, litl_stop, litl_dump, litl_pause, litl_resume, litl_is_recording, litl_name_thread
    public :: litl_event, litl_begin, litl_end, litl_counter, litl_field

    integer(c_int), parameter :: kind_event = 1, kind_begin = 2, kind_end = 3, kind_counter = 4
    integer(c_int), parameter :: type_int = 1, type_double = 3, type_string = 5
    integer(c_intptr_t), parameter :: key_off = 1
    integer, parameter :: word = c_int64_t, max_fields = 16, max_short = 16, max_name = 63, max_text = 255

    ! Made by litl_field(name, value), from an integer, a real, a logical or a text. The name is cut
    ! at 63 bytes, and a text at 255. Only the bytes that are in use are written. This is the
    ! library's struct fortran_field.
    type, bind(c) :: litl_field
        private
        integer(word) :: bits
        integer(word) :: head ! its type + 8 * the length of its name
        integer(word) :: ends(2) ! of its name
        real(c_double) :: middle(7) ! the bytes of a long one; as reals, they take no integer registers
        character(kind=c_char) :: text(max_text + 1)
    end type

    ! Fields come as an array, or as up to 8 arguments, which spares the caller a copy of each.
    interface litl_event
        module procedure litl_event, event_listed
    end interface

    interface litl_begin
        module procedure litl_begin, begin_listed
    end interface

    interface litl_end
        module procedure litl_end, end_listed
    end interface

    interface litl_field
        module procedure field_int8, field_int16, field_int32, field_int64, field_float, field_double
        module procedure field_logical, field_bool, field_text
    end interface

    interface litl_counter
        module procedure count_int8, count_int16, count_int32, count_int64, count_float, count_double
    end interface

    interface
        subroutine litl_pause() bind(c)
        end subroutine

        subroutine litl_resume() bind(c)
        end subroutine

        ! A variable of the library, never called. Fortran cannot declare a variable without defining it.
        subroutine c_gate() bind(c, name='litl_fortran_gate_')
        end subroutine

        integer(c_int) function c_start(path) bind(c, name='litl_start')
            import
            type(c_ptr), value :: path
        end function

        integer(c_int) function c_dump(path) bind(c, name='litl_dump')
            import
            character(kind=c_char), intent(in) :: path(*)
        end function

        integer(c_int) function c_stop() bind(c, name='litl_stop')
            import
        end function

        subroutine c_name_thread(name) bind(c, name='litl_name_thread')
            import
            character(kind=c_char), intent(in) :: name(*)
        end subroutine

        ! `head` is the kind + 8 * the length of the name. These arguments lie as those of the module's
        ! own procedures do, so that each ends in a jump.
        subroutine c_listed(name, a, b, c, d, e, f, g, h, head) bind(c, name='litl_fortran_listed_')
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), value :: a, b, c, d, e, f, g, h
            integer(c_size_t), value :: head
        end subroutine

        subroutine c_array(name, fields, count, head) bind(c, name='litl_fortran_array_')
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), intent(in) :: fields(*)
            integer(c_size_t), value :: count, head
        end subroutine
    end interface

contains

    ! Another thread may change it at any time.
    recursive integer(c_intptr_t) function load(variable)
        integer(c_intptr_t), volatile :: variable

        load = variable
    end function

    ! The test that the macros of litl.h make.
    recursive logical function is_on()
        type(c_funptr) :: address
        integer(c_intptr_t), pointer :: place, gate, key

        address = c_funloc(c_gate)
        call c_f_pointer(transfer(address, c_null_ptr), place)
        call c_f_pointer(transfer(place, c_null_ptr), gate)
        call c_f_pointer(transfer(load(gate), c_null_ptr), key)
        is_on = load(key) /= key_off
    end function

    ! Fields are made before the call that takes them. A test around that call spares them.
    recursive logical function litl_is_recording()
        litl_is_recording = is_on()
    end function

    ! The length without trailing blanks, at most room, and not inside a UTF-8 character.
    pure recursive integer function kept(text, room)
        character(len=*), intent(in) :: text
        integer, value :: room

        kept = len(text)
        if (kept == 0) return
        if (ichar(text(kept:kept)) == ichar(' ') .or. kept > room) kept = shortened(text, room)
    end function

    pure recursive integer function shortened(text, room) result(length)
        character(len=*), intent(in) :: text
        integer, value :: room

        length = len_trim(text)
        if (length <= room) return
        length = room
        do while (length > room - 3 .and. iand(ichar(text(length + 1:length + 1)), 192) == 128)
            length = length - 1
        end do
    end function

    ! Assigning trim(from) // c_null_char would allocate, and so show up in a traced heap.
    pure recursive subroutine terminate(from, to)
        character(len=*), intent(in) :: from
        character(kind=c_char, len=*), intent(out) :: to
        integer :: length

        length = kept(from, len(to) - 1)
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

    ! Saves a copy of the trace so far. With no path, it is dump1.NAME, dump2.NAME and so on.
    subroutine litl_dump(path, status)
        character(len=*), intent(in), optional :: path
        integer, intent(out), optional :: status
        integer :: outcome

        if (present(path)) then
            outcome = dump_to(path)
        else
            outcome = dump_to('')
        end if
        if (present(status)) status = outcome
    end subroutine

    integer function dump_to(path)
        character(len=*), intent(in) :: path
        character(kind=c_char, len=len(path) + 1) :: terminated

        call terminate(path, terminated)
        dump_to = c_dump(terminated)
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

    recursive subroutine record_array(kind, name, fields)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional, target :: fields(:)
        type(c_ptr) :: list(max_fields + 1)
        integer(c_size_t) :: count, i

        ! With one field too many, the definition fails and the event counts as lost.
        count = 0
        if (present(fields)) count = min(size(fields), max_fields + 1)
        do i = 1, count
            list(i) = c_loc(fields(i))
        end do
        call c_array(name, list, count, kind + 8 * len(name, c_size_t))
    end subroutine

    recursive type(c_ptr) function address_of(field)
        type(litl_field), intent(in), optional, target :: field

        address_of = c_null_ptr
        if (present(field)) address_of = c_loc(field)
    end function

    recursive subroutine record_listed(kind, name, a, b, c, d, e, f, g, h)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional, target :: a, b, c, d, e, f, g, h

        call c_listed(name, address_of(a), address_of(b), address_of(c), address_of(d), address_of(e), &
                      address_of(f), address_of(g), address_of(h), kind + 8 * len(name, c_size_t))
    end subroutine

    recursive subroutine litl_event(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        if (is_on()) call record_array(kind_event, name, fields)
    end subroutine

    recursive subroutine litl_begin(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        if (is_on()) call record_array(kind_begin, name, fields)
    end subroutine

    recursive subroutine litl_end(name, fields)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional :: fields(:)

        if (is_on()) call record_array(kind_end, name, fields)
    end subroutine

    recursive subroutine event_listed(name, a, b, c, d, e, f, g, h)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in) :: a
        type(litl_field), intent(in), optional :: b, c, d, e, f, g, h

        if (is_on()) call record_listed(kind_event, name, a, b, c, d, e, f, g, h)
    end subroutine

    recursive subroutine begin_listed(name, a, b, c, d, e, f, g, h)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in) :: a
        type(litl_field), intent(in), optional :: b, c, d, e, f, g, h

        if (is_on()) call record_listed(kind_begin, name, a, b, c, d, e, f, g, h)
    end subroutine

    recursive subroutine end_listed(name, a, b, c, d, e, f, g, h)
        character(len=*), intent(in) :: name
        type(litl_field), intent(in) :: a
        type(litl_field), intent(in), optional :: b, c, d, e, f, g, h

        if (is_on()) call record_listed(kind_end, name, a, b, c, d, e, f, g, h)
    end subroutine

    pure recursive integer(word) function byte_at(text, place)
        character(len=*), intent(in) :: text
        integer(word), value :: place

        byte_at = iand(int(ichar(text(place:place)), word), 255_word)
    end function

    ! Two loads that may overlap take all of a short name, with no loop and no call.
    pure recursive integer(word) function first_end(name)
        character(len=*), intent(in) :: name

        if (len(name, word) >= 8) then
            first_end = transfer(name(:8), 0_word)
        else if (len(name, word) >= 4) then
            first_end = transfer(name(:4), 0_c_int32_t)
        else if (len(name, word) /= 0) then
            first_end = byte_at(name, 1_word) + 256 * byte_at(name, ishft(len(name, word), -1) + 1)
        else
            first_end = 0
        end if
    end function

    pure recursive integer(word) function last_end(name)
        character(len=*), intent(in) :: name

        if (len(name, word) >= 8) then
            last_end = transfer(name(len(name, word) - 7:len(name, word)), 0_word)
        else if (len(name, word) >= 4) then
            last_end = transfer(name(len(name, word) - 3:len(name, word)), 0_c_int32_t)
        else if (len(name, word) /= 0) then
            last_end = byte_at(name, len(name, word))
        else
            last_end = 0
        end if
    end function

    ! gfortran builds a function's result aside and copies it whole, unless it is written only at
    ! constant places. So this is unrolled, and like the two above is small enough to be inlined.
    pure recursive subroutine set_middle(field, name)
        type(litl_field), intent(inout) :: field
        character(len=*), intent(in) :: name
        integer(word) :: i, last

        !GCC$ unroll 7
        do i = 1, 7
            last = min(8 * i + 8, len(name, word))
            field%middle(i) = transfer(name(last - 7:last), 0.0_c_double)
        end do
    end subroutine

    pure recursive type(litl_field) function field_text(name, value) result(field)
        character(len=*), intent(in) :: name, value
        integer :: length, i

        field%bits = 0_word
        field%head = type_string + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
        length = kept(value, max_text)
        do i = 1, length
            field%text(i) = value(i:i)
        end do
        field%text(length + 1) = c_null_char
    end function

    pure recursive type(litl_field) function field_int8(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int8_t), intent(in) :: value

        field%bits = value
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_int16(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int16_t), intent(in) :: value

        field%bits = value
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_int32(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: value

        field%bits = value
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_int64(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value

        field%bits = value
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_float(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_float), intent(in) :: value

        field%bits = transfer(real(value, c_double), 0_word)
        field%head = type_double + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_double(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: value

        field%bits = transfer(value, 0_word)
        field%head = type_double + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_logical(name, value) result(field)
        character(len=*), intent(in) :: name
        logical, intent(in) :: value

        field%bits = merge(1_word, 0_word, value)
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    pure recursive type(litl_field) function field_bool(name, value) result(field)
        character(len=*), intent(in) :: name
        logical(c_bool), intent(in) :: value

        field%bits = merge(1_word, 0_word, value)
        field%head = type_int + 8 * len(name, word)
        field%ends = [first_end(name), last_end(name)]
        if (len(name, word) > max_short) call set_middle(field, name)
    end function

    recursive subroutine record_count(name, value_type, bits)
        character(len=*), intent(in) :: name
        integer(c_int), value :: value_type
        integer(word), value :: bits
        type(litl_field), target :: field

        field%bits = bits
        field%head = value_type + 8 * len('value')
        field%ends(1) = transfer('valu', 0_c_int32_t)
        field%ends(2) = transfer('alue', 0_c_int32_t)
        call c_array(name, [c_loc(field)], 1_c_size_t, kind_counter + 8 * len(name, c_size_t))
    end subroutine

    recursive subroutine count_int8(name, value)
        character(len=*), intent(in) :: name
        integer(c_int8_t), intent(in) :: value

        if (is_on()) call record_count(name, type_int, int(value, word))
    end subroutine

    recursive subroutine count_int16(name, value)
        character(len=*), intent(in) :: name
        integer(c_int16_t), intent(in) :: value

        if (is_on()) call record_count(name, type_int, int(value, word))
    end subroutine

    recursive subroutine count_int32(name, value)
        character(len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: value

        if (is_on()) call record_count(name, type_int, int(value, word))
    end subroutine

    recursive subroutine count_int64(name, value)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value

        if (is_on()) call record_count(name, type_int, int(value, word))
    end subroutine

    recursive subroutine count_float(name, value)
        character(len=*), intent(in) :: name
        real(c_float), intent(in) :: value

        if (is_on()) call record_count(name, type_double, transfer(real(value, c_double), 0_word))
    end subroutine

    recursive subroutine count_double(name, value)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: value

        if (is_on()) call record_count(name, type_double, transfer(value, 0_word))
    end subroutine

end module
