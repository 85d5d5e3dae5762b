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

# Debian has no C++ compiler for musl.
if [ "$PORT" != musl ]; then
    test_records_new_and_a_scope_that_throws() {
        [ "$PORT" != clang ] || cc=clang++
        LITL_DRIVER=g++ compile objects "$here/programs/objects.cpp"
        events_of ./objects | expect objects
    }
fi

run_tests
