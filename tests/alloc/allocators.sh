# shellcheck shell=bash source=tests/alloc/common.sh
# The malloc family and C++'s operators, over each allocator.
. "$LITL_SOURCE/tests/alloc/common.sh"

# Arguments: an allocator, a file in programs/, a function that checks the trace, and the case.
linked_and_preloaded() {
    build "$2.plain" "$2"
    build "$2.$1" "$2" "-l:$1"
    record "$2.$1" "${@:4}"
    "$3"
    LD_PRELOAD=$1 record "$2.plain" "${@:4}"
    "$3"
}

# Arguments: a function that checks the trace, and the case.
as_program_and_plugin() {
    build operators operators.cpp
    build operators.so operators.cpp -shared -fPIC
    build host host.c
    record operators "$2"
    "$1"
    record host "$built/operators.so" "$2"
    "$1"
}

# The block after the failures shows that recording goes on.
expect_four_failures() {
    local size=$((1 << ($(getconf LONG_BIT) - 2)))
    expect_equal "$(check failures)" "$size $size $size $size"
    expect_equal "$(count_of 4321)" 1
}

expect_one_block_after_the_handler() {
    expect_equal "$(count_of 4321)" 2
    expect_equal "$(replay $((1 << 29)) $((1 << 29)))" "started unknown=0 twice=0 made=1 inherited=0 left=0"
    [[ $(check failures) == $((1 << 29))* ]] || fail "no failure is recorded"
}

test_malloc_family_over_glibc() {
    build family family.c
    record family
    expect_said
    expect_equal "$(check callers malloc)" family
    record family on-a-thread
    expect_said
}

test_malloc_family_over_jemalloc() {
    linked_and_preloaded "$jemalloc" family.c expect_said
}

test_malloc_family_over_tcmalloc() {
    export TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD=9223372036854775807
    linked_and_preloaded "$tcmalloc" family.c expect_said
}

test_malloc_family_over_mimalloc() {
    linked_and_preloaded "$mimalloc" family.c expect_said
}

test_each_operator_is_recorded_once() {
    as_program_and_plugin expect_said forms
}

test_nothrow_new_fails_with_null() {
    as_program_and_plugin expect_four_failures nothrow
}

test_new_fails_with_bad_alloc() {
    as_program_and_plugin expect_four_failures throwing
}

test_new_calls_the_handler_and_tries_again() {
    as_program_and_plugin expect_one_block_after_the_handler handler
}

test_each_operator_is_recorded_once_over_other_allocators() {
    for allocator in "$jemalloc" "$tcmalloc" "$mimalloc"; do
        linked_and_preloaded "$allocator" operators.cpp expect_said forms
    done
}

test_a_failed_new_is_recorded_once_over_other_allocators() {
    export TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD=9223372036854775807
    for allocator in "$jemalloc" "$tcmalloc" "$mimalloc"; do
        linked_and_preloaded "$allocator" operators.cpp expect_four_failures nothrow
    done
    # Debian's mimalloc aborts where the others throw.
    for allocator in "$jemalloc" "$tcmalloc"; do
        linked_and_preloaded "$allocator" operators.cpp expect_four_failures throwing
    done
}

test_the_handlers_block_is_recorded_once_over_other_allocators() {
    for allocator in "$jemalloc" "$tcmalloc"; do
        linked_and_preloaded "$allocator" operators.cpp expect_one_block_after_the_handler handler
    done
}

test_a_programs_own_operators_stay_in_use() {
    build replaced replaced.cpp
    record replaced
    expect_said
}

test_a_librarys_own_operators_stay_in_use() {
    build replaced.so replaced.cpp -shared -fPIC
    build linked_host host.c "$built/replaced.so"
    record linked_host "$built/replaced.so"
    expect_said
}

run_tests
