# shellcheck shell=bash source=tests/children/common.sh
# litl_record fails, with the cause, when it has nothing to show.
. "$LITL_SOURCE/tests/children/common.sh"

# Runs a command under a limit in KiB. Its output goes to "out" by a pipe, followed by its status.
limited() {
    (
        ulimit -f "$1"
        "${@:2}" && echo "status 0" || echo "status $?"
    ) 2>&1 | cat >out
}

test_no_room_for_a_trace_is_refused_and_the_previous_one_stays() {
    local limit
    record true
    cp run.litl previous
    for limit in 0 1; do
        limited "$limit" litl_record -o run.litl echo ran
        expect_equal "$(cat out)" "litl_record: $PWD/run.litl: cannot write: File too large"$'\nstatus 1'
        cmp previous run.litl
    done
}

test_no_limit_on_the_size_of_files_kills_it() {
    local limit
    for limit in 4 8 16 64 256; do
        rm -rf run.litl*
        limited "$limit" litl_record -o run.litl sh -c 'ls; ls; ls; echo ran'
        grep -qx ran out
        grep -qx "status 0" out || { expect_in out "status 1" && expect_in out "File too large"; }
    done
}

test_the_command_still_dies_of_the_limit() {
    limited 4096 litl_record -o run.litl truncate -s 5M big
    expect_equal "$(tail -1 out)" "$(limited 4096 truncate -s 5M big && tail -1 out)"
    limited 4096 litl_record -o run.litl dd if=/dev/zero of=big bs=1M count=5
    expect_in out "status $((128 + $(kill -l XFSZ)))"
}

test_a_command_that_cannot_create_its_trace_fails_with_the_cause() {
    cat >limit.c <<'END'
#include <sys/resource.h>
static void limit(void) { setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = limit;
int main(void) { return 0; }
END
    $CC -o limit limit.c
    limited unlimited litl_record -o run.litl ./limit
    expect_in out "./limit recorded nothing: cannot write $PWD/run.litl: File too large"
    expect_in out "status 1"
    expect_equal "$(echo run*)" "run*"
}

test_a_removed_trace_is_a_failure() {
    record_for 1 rm run.litl
    expect_in err "run.litl was removed"
}

test_a_failed_gather_is_a_failure_and_loses_nothing() {
    build parent parent.c
    # shellcheck disable=SC2016
    record_for 1 sh -c 'parent generations; prlimit --pid $PPID --fsize=4096'
    expect_in err "File too large"
    expect_equal "$(count_of 6004)" 1
}

test_closed_descriptors_stay_closed_and_cost_nothing() {
    build static parent.c -static
    litl_record -o run.litl sh -c 'static generations; [ ! -e /proc/self/fd/2 ]' <&- >&- 2>&-
    expect_equal "$(unseen)" "1 $built/static: it is statically linked"
    # Nobody reads its note on the static program.
    python3 -c 'import os, subprocess, sys; r, w = os.pipe(); os.close(r); sys.exit(subprocess.call(sys.argv[1:], stderr=w))' \
        litl_record -o piped.litl env static generations
    expect_equal "$(unseen_in piped.litl)" "1 $built/static: it is statically linked"
}

run_tests
