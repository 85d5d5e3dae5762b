# shellcheck shell=bash
# Builds, records and reads the programs of the stack tests. The trace is "trace" unless named.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

programs=$LITL_SOURCE/tests/stacks/programs
# shellcheck disable=SC2034
with_litl=("-I$LITL_SOURCE/src/include" "-L$LITL_BUILD/.libs" "-Wl,-rpath,$LITL_BUILD/.libs" -llitl)

# Arguments: the compiler, a file in programs/, and more flags. It makes "program", unless told -o.
build() {
    "$1" -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -D_GNU_SOURCE -pthread \
        -Wl,--build-id -o program "$programs/$2" "${@:3}"
}

# The program's stdout goes to "known", and stderr to "err".
record() {
    rm -f trace
    expect_status 0 timeout -s KILL 120 litl_record -o trace "$@"
    mv out known
}

# Arguments: those for litl_print. Keeps the events for the functions below, and notes in "err".
read_stacks() {
    expect_status 0 litl_print --stacks --format=jsonl "${@:-trace}"
    mv out events
}

stacks() {
    python3 "$LITL_SOURCE/tests/stacks/stacks.py" "$@" <events
}

# Arguments: the expected text, then those of stacks.py's show.
expect_stack() {
    expect_equal "$(stacks show "${@:2}")" "$1"
}

# Arguments: the expected text, then the depth and the number of signal frames if they are unusual.
expect_known() {
    read_stacks trace
    expect_equal "$(stacks compare known "${@:2}")" "$1"
}

# Runs a command for each of the two unwinders.
with_both_unwinders() {
    "$@"
    LITL_PORTABLE=1 "$@"
}

# Arguments: the expected text of expect_known, then the program's arguments.
check_known() {
    record ./program "${@:2}"
    expect_known "$1"
}

build_id() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}
