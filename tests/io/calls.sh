#!/bin/bash
# The module `io` on programs that know what their spans must be.
# shellcheck source=tests/io/common.sh
. "$LITL_SOURCE/tests/io/common.sh"

fortified=(-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64)

test_descriptors_have_paths_and_offsets() {
    build gcc descriptors.c
    expect_own_account ./app
}

test_fortified_and_large_file_calls_keep_their_names() {
    build gcc descriptors.c "${fortified[@]}"
    nm -D app >imports
    for name in __open64_2 __read_chk __pread64_chk __dprintf_chk; do expect_in imports "$name"; done
    expect_own_account ./app
}

test_works_on_a_kernel_without_statx() {
    need_commands strace
    build gcc descriptors.c
    strace -fo calls -e trace=statx -e inject=statx:error=ENOSYS \
        litl_record -o run.litl --trace io -- ./app 9>expected
    expect_in calls INJECTED
    spans list | diff expected -
}

test_streams_have_paths_and_offsets() {
    for flags in -O0 "${fortified[*]}"; do
        # shellcheck disable=SC2086
        build gcc streams.c -fno-builtin $flags
        record -- ./app 9>expected >out 2>&1
        spans list | diff expected -
        cmp text copy
        expect_equal "$(xargs <out)" "hello 1 2 4 3 5"
        rm run.litl
    done
}

test_offsets_in_a_shared_file_are_true() {
    build gcc hazards.c
    for how in descriptor append stream; do
        record -- ./app share "$how"
        read -r placed all < <(spans records records)
        if [ "$how" = stream ]; then
            expect_equal "$placed $all" "3000 3000"
        else
            expect_equal "$((placed > 0)) $all" "1 4000"
        fi
    done
}

test_cancellation_ends_the_span_and_frees_the_stream() {
    build gcc hazards.c
    expect_own_account ./app cancel
}

# Prints the spans of the first thread, and fails unless they nest.
nesting() {
    litl_print --format=jsonl run.litl | python3 -B "$LITL_SOURCE/tests/functions/call_tree.py" |
        sed -nE '1{s/ ?pthread_(create|join)//g;p}'
}

test_a_longjmp_ends_the_span_and_frees_the_stream() {
    build gcc hazards.c -finstrument-functions
    for stack in "" own; do
        ./app jump $stack >plain
        litl_record -o run.litl --trace io,pthread -- ./app jump $stack | cmp plain -
        expect_equal "$(nesting)" "fdopen read fscanf sem_wait puts"
        expect_equal "$(litl_print run.litl | grep -c -e 'error=-1' -e sem_post)" 3
        litl_record -o run.litl --trace io,pthread,functions -- ./app jump $stack >out
        expect_equal "$(nesting)" \
            "main(time_out(fdopen block(read(give_up)) block(fscanf(give_up)) block(sem_wait(give_up)) puts))"
    done
}

test_signal_handlers_lose_no_byte() {
    build gcc hazards.c
    record -- ./app interrupt
    for file in letters ticks; do
        expect_equal "$(spans list | sed -n "s/^[a-z]* $file .*bytes=\([0-9]*\).*/\1/p" |
            awk '{ sum += $1 } END { print sum }')" "$(wc -c <"$file")"
    done
}

test_follows_descriptors_through_a_pause() {
    build gcc hazards.c
    record --toggle-signal USR2 -- ./app pause 9>expected
    spans list | diff expected -
}

is_waiting() {
    litl_print run.litl 2>/dev/null | grep 'name="fifo"'
}

test_a_killed_open_shows_its_name() {
    mkfifo fifo
    # shellcheck disable=SC2016
    litl_record -o run.litl --trace io -- sh -c 'echo $$ >pid; exec cat fifo' &
    wait_until is_waiting
    kill -KILL "$(<pid)"
    expect_status 137 wait $!
    litl_print run.litl >events 2>err || true
    grep -E 'begin +open .*name="fifo"' events
    expect_equal "$(grep -c "path=\"$PWD/fifo" events || true)" 0
}

test_another_tool_sees_the_programs_calls_alone() {
    build gcc hazards.c -fno-builtin
    gcc -D_GNU_SOURCE -shared -fPIC -o tool.so "$programs/tool.c" -ldl
    LD_PRELOAD=$PWD/tool.so ./app print >plain 9>expected
    LD_PRELOAD=$PWD/tool.so record -- ./app print >out 9>seen
    [[ $(uname -m) =~ x86_64|aarch64 ]] || sed -i s/vprintf/printf/ seen
    diff expected seen
    cmp plain out
    expect_equal "$(spans list | xargs)" \
        "printf out offset=0 bytes=$(wc -c <out) open file write file offset=0 bytes=1"
}

test_keeps_a_variadic_functions_frame() {
    [[ $(uname -m) =~ x86_64|aarch64 ]] || skip "the arguments cannot be passed on"
    build gcc hazards.c -fno-builtin
    ./app print >plain
    for modules in malloc malloc,io; do
        litl_record -o "$modules.litl" --trace "$modules" -- ./app print >out
        cmp plain out
        litl_print --stacks --name malloc "$modules.litl" | sed -n 's/^ .*(\(.*\))$/\1/p' >"$modules"
    done
    grep -q /app+ malloc
    diff malloc malloc,io
}

test_stores_a_path_once_and_no_data() {
    echo confidential >input
    record -- dd if=input of=a-long-name bs=1 status=none
    expect_equal "$(spans list | grep -c '^write a-long-name')" 13
    expect_equal "$(grep -aoF "$PWD/a-long-name" run.litl | wc -l)" 1
    expect_equal "$(litl_print run.litl | grep -c confidential || true)" 0
}

run_tests
