# shellcheck shell=bash source=tests/core/common.sh
# The cases that hold on both systems, and their helpers.
. "$LITL_SOURCE/tests/core/common.sh"

ticks=$built/ticks
compile -o "$ticks" "$LITL_SOURCE/tests/fallbacks/ticks.c" "${our_flags[@]}"

numbers_in() {
    litl_print "$1" | sed -n 's/.* number=\([0-9]*\).*/\1/p'
}

expect_numbers() {
    numbers_in "$1" >numbers
    seq "$2" | cmp - numbers
}

expect_not_in() {
    if grep -E -- "$2" "$1"; then fail "'$2' is in $1"; fi
}

# Arguments: a pattern, and binaries.
expect_no_import() {
    nm -Du "${@:2}" >imports
    expect_in imports pwrite
    expect_not_in imports "$1"
}

test_configure_finds_the_extras_missing() {
    local name
    for name in MAP_ANONYMOUS MAP_POPULATE POSIX_FALLOCATE SYS_GETTID; do
        expect_in "$LITL_BUILD/config.h" "/* #undef HAVE_$name */"
    done
}

test_the_missing_calls_are_never_made() {
    local backing
    expect_no_import 'fallocate|gettid' "$our_library"/liblitl*.so
    for backing in file populate; do
        LITL_BUFFER_BACKING=$backing strace -f -o calls "$ticks" stop 1000
        expect_in calls pwrite
        expect_not_in calls 'fallocate\(|gettid\(|MAP_POPULATE'
        expect_numbers run.litl 1000
    done
}

test_threads_have_the_kernels_ids() {
    "$ticks" threads 20 >ids
    litl_print --format=jsonl run.litl | grep '"tick"' | grep -o '"tid": *[0-9]*' |
        tr -dc '0-9\n' | expect_text ids
    expect_equal "$(wc -l <ids)" 20
}

test_a_forked_child_has_a_trace_of_its_own() {
    "$ticks" fork 1000
    expect_numbers run.[0-9]*.litl 1000
    expect_equal "$(numbers_in run.litl | xargs)" "$(seq 1000 | xargs) 0"
}
