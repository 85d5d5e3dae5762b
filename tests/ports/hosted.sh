# shellcheck shell=bash
# What only the ports that need no emulator can run: children, dlopen, sbrk and C++.
# shellcheck source=tests/ports/common.sh
. "$LITL_SOURCE/tests/ports/common.sh"

# Records a program, and prints its events with the names that the native build finds.
events_of() {
    record run.litl "$@"
    litl_print --format=jsonl --stacks run.litl
}

test_follows_fork_and_exec() {
    compile family "$here/programs/family.c"
    events_of ./family | expect family
}

test_sees_dlopen_and_sbrk_except_on_musl() {
    compile plugin.so "$here/programs/loader.c" -DPLUGIN -shared -fPIC
    compile loader "$here/programs/loader.c" -ldl
    events_of ./loader ./plugin.so | expect loader "$PORT"
}

test_adds_no_blocks_and_cuts_stacks_only_on_musl() {
    events_of "$traces/heap" | expect c_library "$PORT"
}

# Samples share a signal with the C library, and each library uses it in its own way.
test_samples_beside_the_signals_of_the_c_library() {
    local name
    "$cc" -O1 -w -D_GNU_SOURCE -pthread -o signals "$LITL_SOURCE/tests/cpu/programs/signals.c" -Wl,--eh-frame-hdr -lrt
    for name in library_signals dispositions waits; do
        LITL_TRACE=cpu events_of ./signals "$name" >out
        grep -q "cpu_sample.*\"function\":\"$name\".*\"function\":\"main\"" out
    done
}

# musl does not unwind a cancelled thread, and has a jmp_buf of its own.
test_ends_calls_that_are_cancelled_or_jumped_out_of() {
    "$cc" -O1 -w -D_GNU_SOURCE -pthread -o hazards "$LITL_SOURCE/tests/io/programs/hazards.c" -Wl,--eh-frame-hdr
    LITL_TRACE=io events_of ./hazards cancel_read >out
    expect_equal "$(grep -c '"error":-1' out)" 1
    LITL_TRACE=io,pthread events_of ./hazards jump >out
    expect_equal "$(grep -c '"error":-1' out)" 3
}

# Debian has no C++ compiler for musl.
if [ "$PORT" != musl ]; then
    test_records_new_and_a_scope_that_throws() {
        [ "$PORT" != clang ] || cc=clang++
        LITL_DRIVER=g++ compile objects "$here/programs/objects.cpp"
        events_of ./objects | expect objects
    }
fi

run_tests
