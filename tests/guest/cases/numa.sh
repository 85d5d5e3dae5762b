# shellcheck shell=bash source=tests/guest/common.sh
# litl_heap numa on several nodes. With LITL_KEEP_TRACES=FOLDER, the traces for tests/numa/recorded go there.
. "$LITL_SOURCE/tests/guest/common.sh"
# shellcheck source=tests/numa/common.sh
. "$LITL_SOURCE/tests/numa/common.sh"

record_placements() {
    local mode
    for mode in team away unbound; do litl_record --trace pages -o $mode.litl -- ./placements $mode; done
}

test_finds_each_known_placement() {
    local mode
    build_placements
    in_guest record_placements
    for mode in team away unbound; do
        [ -z "${LITL_KEEP_TRACES:-}" ] || litl_merge --symbolize -o "$LITL_KEEP_TRACES/$mode.litl" $mode.litl
        check_real $mode $mode.litl
    done
}

record_while_balancing() {
    echo 1 >/proc/sys/kernel/numa_balancing
    litl_record --trace pages -o idle.litl -- ./placements idle
    grep numa_huge_pte_updates /proc/vmstat >marked
}

test_counts_the_pages_that_numa_balancing_has_marked() {
    build_placements
    in_guest record_while_balancing
    [ "$(cut -d' ' -f2 marked)" -ge 16 ]
    check_real idle idle.litl
}

record_example() {
    export OMP_PROC_BIND=spread OMP_PLACES=cores
    litl_record --trace pages -o serial.litl -- ./first_touch
    litl_record --trace pages -o parallel.litl -- ./first_touch parallel
}

test_tells_the_examples_mistake_from_its_cure() {
    $CC -g -O2 -fopenmp "$LITL_SOURCE/examples/first_touch.c" -o first_touch
    in_guest record_example
    [ -z "${LITL_KEEP_TRACES:-}" ] || litl_merge --symbolize -o "$LITL_KEEP_TRACES/example.litl" serial.litl
    litl_heap numa serial.litl | tee out
    expect_in out 'one thread seems to have first touched'
    expect_in out '64.0 MiB from make_field at first_touch.c:12'
    litl_heap numa parallel.litl | tee out
    expect_in out 'evenly on nodes 0-1'
    expect_in out 'No mistake of placement was found.'
}

run_tests
