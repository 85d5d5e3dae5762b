! Spans, events and counters for Fortran 2008, over litl.h.
!
! Compiled modules suit one compiler only, so build this file with your program, optimised, and link
! liblitl. Any thread may call anything here, and nothing allocates. Trailing blanks are dropped from
! texts. Procedures are recursive, which keeps their variables on the stack of each thread.
module litl
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: litl_start, litl_stop, litl_pause, litl_resume, litl_name_thread
    public :: litl_event, litl_begin, litl_end, litl_counter, litl_field

    integer(c_int), parameter :: kind_event = 1, kind_begin = 2, kind_end = 3, kind_counter = 4
    integer(c_int), parameter :: type_int = 1, type_double = 3, type_string = 5
    integer(c_intptr_t), parameter :: key_off = 1
    integer, parameter :: word = c_int64_t, max_fields = 16, max_name = 63, max_text = 255
    integer, parameter :: field_words = 9

    ! Made by litl_field(name, value), from an integer, a real, a logical or a text. The name is cut
    ! at 63 bytes, and a text at 255. Only the bytes that are in use are written.
    type :: litl_field
        private
        integer(word) :: bits
        integer(word) :: key(field_words) ! its type + 8 * the length of its name, then the name
        character(kind=c_char, len=max_text + 1) :: text
    end type

    type :: field_pointer
        type(litl_field), pointer :: to
    end type

    type, bind(c) :: c_field
        type(c_ptr) :: name
        integer(c_int) :: value_type
    end type

    ! A cache of litl_define. A key spells out a definition in words that are not 0, and its hash
    ! leads to a few hints, which are ids to try. Threads share it with no lock: a word of keys goes
    ! only from 0 to the one value that its id allows, so a key that matches is the right one.
    integer, parameter :: max_key = 40, max_id = 2048, hint_count = 8191, tries = 4
    integer(word), volatile :: keys(max_key, max_id) = 0
    integer(c_int32_t), volatile :: hints(0:hint_count + tries) = 0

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

        ! A variable of litl.h, never called. Fortran cannot declare a variable without defining it.
        subroutine c_gate() bind(c, name='litl_process_gate_')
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
            integer(word), intent(in) :: values(*)
        end subroutine
    end interface

contains

    ! The test that the macros of litl.h make.
    recursive logical function is_on()
        type(c_funptr) :: address
        type(c_ptr), pointer, volatile :: gate
        integer(c_intptr_t), pointer, volatile :: key

        address = c_funloc(c_gate)
        call c_f_pointer(transfer(address, c_null_ptr), gate)
        call c_f_pointer(gate, key)
        is_on = key /= key_off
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

    ! A name is held as words: each whole 8 bytes as they lie in memory, and then the rest as the
    ! digits of a number, under a leading 1. This gives the word for the first of `left` bytes.
    pure recursive integer(word) function word_at(bytes, left)
        character, intent(in) :: bytes(*)
        integer, value :: left
        integer :: i

        if (left >= 8) then
            word_at = transfer(bytes(1:8), word_at)
        else
            word_at = 1
            do i = 1, left
                word_at = ior(ishft(word_at, 8), iand(int(ichar(bytes(i)), word), 255_word))
            end do
        end if
    end function

    pure recursive subroutine make_field_key(name, value_type, key)
        character(len=*), intent(in) :: name
        integer(c_int), value :: value_type
        integer(word), intent(out) :: key(field_words)
        integer :: length, j

        length = kept(name, max_name)
        key(1) = value_type + 8 * length
        do j = 0, ishft(length, -3)
            key(j + 2) = word_at(name(8 * j + 1:), length - 8 * j)
        end do
    end subroutine

    pure recursive subroutine read_field_key(key, name, length, value_type)
        integer(word), intent(in) :: key(field_words)
        character(kind=c_char, len=max_name + 1), intent(out) :: name
        integer, intent(out) :: length
        integer(c_int), intent(out) :: value_type
        integer :: i

        value_type = int(iand(key(1), 7_word), c_int)
        length = int(key(1) / 8)
        name = transfer(key(2:), name)
        do i = 0, mod(length, 8) - 1
            name(length - i:length - i) = char(ibits(key(length / 8 + 2), 8 * i, 8))
        end do
        name(length + 1:length + 1) = c_null_char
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

    ! Asks the library. A name with a zero byte shares its id with others, so it must not be cached.
    recursive subroutine define(kind, name, fields, count, id, is_exact)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        integer, value :: count
        type(field_pointer), intent(in) :: fields(count)
        integer(c_int32_t), intent(out) :: id
        logical, intent(out) :: is_exact
        character(kind=c_char, len=len(name) + 1) :: terminated
        character(kind=c_char, len=max_name + 1), target :: names(max_fields + 1)
        type(c_field) :: described(max_fields + 1)
        integer :: length, i

        is_exact = index(name, c_null_char) == 0
        do i = 1, count
            call read_field_key(fields(i)%to%key, names(i), length, described(i)%value_type)
            described(i)%name = c_loc(names(i)(1:1))
            if (index(names(i), c_null_char) <= length) is_exact = .false.
        end do
        call terminate(name, terminated)
        id = c_define(kind, terminated, described, int(count, c_size_t))
    end subroutine

    recursive subroutine record(kind, name, fields, count)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        integer, value :: count
        type(field_pointer), intent(in) :: fields(count)
        integer(word) :: key(1 + max_key + field_words * (max_fields + 1)), values(max_fields + 1), hash
        integer(c_int32_t) :: id
        integer :: length, used, first, hint, i, j
        logical :: is_exact

        length = kept(name, len(name))
        key(1) = kind + 8 * (count + 32 * int(length, word))
        hash = key(1)
        used = 1
        do j = 0, min(length / 8, max_key - 1)
            call add(word_at(name(8 * j + 1:), length - 8 * j))
        end do
        do i = 1, count
            do j = 1, 2 + int(ishft(fields(i)%to%key(1), -6))
                call add(fields(i)%to%key(j))
            end do
            values(i) = fields(i)%to%bits
            if (iand(fields(i)%to%key(1), 7_word) == type_string) then
                values(i) = transfer([c_loc(fields(i)%to%text(1:1)), c_null_ptr], values(i))
            end if
        end do

        first = int(mod(ishft(ieor(hash, ishft(hash, 32)), -32), int(hint_count, word)))
        search: do hint = first, first + tries - 1
            id = hints(hint)
            if (id == 0 .or. used > max_key) exit
            do j = 1, used
                if (keys(j, id) /= key(j)) cycle search
            end do
            call c_emit(id, values)
            return
        end do search

        call define(kind, name, fields, count, id, is_exact)
        if (is_exact .and. id >= 1 .and. id <= max_id .and. used <= max_key .and. hint < first + tries) then
            do j = 1, used
                keys(j, id) = key(j)
            end do
            hints(hint) = id
        end if
        call c_emit(id, values)
    contains
        recursive subroutine add(next)
            integer(word), value :: next

            used = used + 1
            key(used) = next
            hash = ieor(ishftc(hash, 11), next)
        end subroutine
    end subroutine

    recursive subroutine record_array(kind, name, fields)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional, target :: fields(:)
        type(field_pointer) :: list(max_fields + 1)
        integer :: count, i

        ! With one field too many, the definition fails and the event counts as lost.
        count = 0
        if (present(fields)) count = min(size(fields), max_fields + 1)
        do i = 1, count
            list(i)%to => fields(i)
        end do
        call record(kind, name, list, count)
    end subroutine

    recursive subroutine record_listed(kind, name, a, b, c, d, e, f, g, h)
        integer(c_int), value :: kind
        character(len=*), intent(in) :: name
        type(litl_field), intent(in), optional, target :: a, b, c, d, e, f, g, h
        type(field_pointer) :: list(8)
        integer :: count

        count = 0
        if (present(a)) call add(a)
        if (present(b)) call add(b)
        if (present(c)) call add(c)
        if (present(d)) call add(d)
        if (present(e)) call add(e)
        if (present(f)) call add(f)
        if (present(g)) call add(g)
        if (present(h)) call add(h)
        call record(kind, name, list, count)
    contains
        recursive subroutine add(field)
            type(litl_field), intent(in), target :: field

            count = count + 1
            list(count)%to => field
        end subroutine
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

    ! gfortran builds a function's result aside and copies it whole, unless it is written only at
    ! constant places. So this is unrolled, and small enough to be inlined.
    pure recursive subroutine set_key(field, key)
        type(litl_field), intent(inout) :: field
        integer(word), intent(in) :: key(field_words)
        integer :: j

        !GCC$ unroll 9
        do j = 1, field_words
            field%key(j) = key(j)
        end do
    end subroutine

    pure recursive type(litl_field) function field_text(name, value) result(field)
        character(len=*), intent(in) :: name, value
        integer(word) :: key(field_words)

        call make_field_key(name, type_string, key)
        call set_key(field, key)
        field%bits = 0
        call terminate(value, field%text)
    end function

    pure recursive type(litl_field) function field_int8(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int8_t), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = value
    end function

    pure recursive type(litl_field) function field_int16(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int16_t), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = value
    end function

    pure recursive type(litl_field) function field_int32(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int32_t), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = value
    end function

    pure recursive type(litl_field) function field_int64(name, value) result(field)
        character(len=*), intent(in) :: name
        integer(c_int64_t), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = value
    end function

    pure recursive type(litl_field) function field_float(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_float), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_double, key)
        call set_key(field, key)
        field%bits = transfer(real(value, c_double), 0_word)
    end function

    pure recursive type(litl_field) function field_double(name, value) result(field)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_double, key)
        call set_key(field, key)
        field%bits = transfer(value, 0_word)
    end function

    pure recursive type(litl_field) function field_logical(name, value) result(field)
        character(len=*), intent(in) :: name
        logical, intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = merge(1_word, 0_word, value)
    end function

    pure recursive type(litl_field) function field_bool(name, value) result(field)
        character(len=*), intent(in) :: name
        logical(c_bool), intent(in) :: value
        integer(word) :: key(field_words)

        call make_field_key(name, type_int, key)
        call set_key(field, key)
        field%bits = merge(1_word, 0_word, value)
    end function

    recursive subroutine record_count(name, value_type, bits)
        character(len=*), intent(in) :: name
        integer(c_int), value :: value_type
        integer(word), value :: bits
        type(litl_field), target :: field
        type(field_pointer) :: list(1)

        field%bits = bits
        field%key(1) = value_type + 8 * len('value')
        field%key(2) = word_at('value', len('value'))
        list(1)%to => field
        call record(kind_counter, name, list, 1)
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
