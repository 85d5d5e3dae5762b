#!/usr/bin/env bash
# A system with mmap, but without MAP_POPULATE, MAP_ANONYMOUS, fallocate and gettid.
# shellcheck source=tests/fallbacks/common.sh
. "$LITL_SOURCE/tests/fallbacks/common.sh"

test_keeps_events_after_sigkill() {
    expect_status 137 "$ticks" kill 100000
    expect_numbers run.litl 100000
}

# A write to a hole on a full disk would raise SIGBUS. The file is not read: that could fill holes.
test_every_byte_of_the_side_file_is_written_first() {
    LITL_BUFFER_SIZE=3M expect_status 137 strace -y -e trace=pwrite64,pwritev -o calls "$ticks" kill 1
    expect_equal "$(awk '/\.buffers>/ { sum += $NF } END { print sum }' calls)" \
        "$(stat -c %s run.litl.*.buffers)"
}

test_without_room_for_the_side_file_buffers_are_touched() {
    (ulimit -f 200 && LITL_BUFFER_SIZE=1M "$ticks" stop 1000)
    expect_numbers run.litl 1000
    litl_print --summary run.litl >summary
    expect_in summary "backing touch"
}

test_new_threads_reuse_the_buffers_of_ended_ones() {
    LITL_BUFFER_SIZE=1M strace -f -e trace=mmap -o calls "$ticks" threads 100 >ids
    expect_numbers run.litl 100
    # One for each NUMA node, and a few for threads that the kernel had not quite let go.
    [ "$(grep -c MAP_SHARED calls)" -lt 30 ] || fail "$(grep -c MAP_SHARED calls) mappings"
}

test_allocations_and_anonymous_mappings_are_recorded() {
    litl_record -o run.litl -- "$ticks" malloc 77
    litl_print --format=jsonl run.litl >events
    expect_equal "$(grep -c '"size":12345,' events)" 77
    expect_equal "$(grep '"size":7340032,' events | grep -c anonymous)" 1
}

test_a_module_that_was_not_built_names_its_package() {
    expect_status 1 litl_record --trace mpi -o run.litl -- touch ran
    expect_in err "install an MPI (libopenmpi-dev)"
    expect_equal "$(find . -name ran -o -name "run.litl*")" ""
}

run_tests
