#!/usr/bin/env bash
# Whole jobs that collide, are killed or end abruptly, as the commands see them.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

build() {
    export LD_LIBRARY_PATH=$LITL_BUILD/.libs
    "$CC" -O1 -pthread -I"$LITL_SOURCE/src/include" -o counted \
        "$LITL_SOURCE/tests/reliability/counted.c" -L"$LD_LIBRARY_PATH" -llitl
}

# Arguments: a size, then traces.
count_blocks() {
    litl_print --format=csv "${@:2}" 2>err | awk -F, -v size="$1" '$5 == "alloc" && $9 == size' | wc -l
}

test_two_recordings_with_one_name_keep_both_traces() {
    build
    litl_record -o run.litl -- env ./counted hold 1111 &
    wait_until test -e ready.1111
    litl_record -o run.litl -- ./counted hold 2222 2>second &
    wait_until test -e ready.2222
    touch go
    wait
    expect_in second "another process is recording"
    expect_equal "$(count_blocks 1111 run.litl) $(count_blocks 2222 run.litl)" "500 0"
    expect_equal "$(count_blocks 1111 run.*.litl) $(count_blocks 2222 run.*.litl)" "0 500"
}

test_litl_record_removes_a_stale_side_file_wherever_it_lies() {
    local folder
    build
    mkdir elsewhere
    for folder in "" elsewhere; do
        LITL_BUFFER_DIR=$folder expect_status 137 ./counted late 0
        expect_equal "$(find "./$folder" -name '*.buffers' | wc -l)" 1
        LITL_BUFFER_DIR=$folder litl_record -o run.litl -- true
        expect_status 0 litl_print run.litl.old
        LITL_BUFFER_DIR=$folder litl_record -o run.litl -- true
        expect_equal "$(find . -name '*.buffers')" ""
    done
}

test_children_are_read_when_litl_record_dies_with_them() {
    build
    set -m
    litl_record -o job.litl -- sh -c './counted hold 3333; true' &
    wait_until test -e ready.3333
    kill -KILL -- "-$!"
    wait || true
    expect_equal "$(count_blocks 3333 job.litl)" 500
    expect_status 0 litl_merge -o all.litl job.litl*
    expect_equal "$(count_blocks 3333 all.litl)" 500

    touch go
    litl_record -o job.litl -- ./counted hold 4444
    expect_equal "$(count_blocks 3333 job.litl) $(count_blocks 4444 job.litl)" "0 500"
}

test_a_killed_command_gets_a_note() {
    # shellcheck disable=SC2016
    expect_status 137 litl_record -o run.litl -- sh -c 'kill -KILL $$'
    expect_status 0 litl_print run.litl
    expect_in err "did not finish"
    expect_equal "$(echo run.litl*)" run.litl
}

test_exit_keeps_the_events_of_threads_that_still_run() {
    local returned recorded
    build
    litl_record -o run.litl -- ./counted exit 0
    returned=$(od -An -tu8 count)
    expect_status 0 litl_print --summary run.litl
    expect_equal "$(cat err)" ""
    expect_in out "run.litl: finished"
    recorded=$(awk '$3 == "tick" { print $1 }' out)
    ((recorded == returned || recorded == returned + 1)) || fail "$recorded of $returned"
}

test_exit_in_a_vfork_child_leaves_the_trace_open() {
    build
    ./counted vfork 0
    expect_equal "$(litl_print --format=csv run.litl | cut -d, -f7 | xargs)" "name before after"
}

test_a_killed_trace_keeps_its_late_times_at_every_reading() {
    build
    expect_status 137 ./counted late 0
    expect_status 0 litl_print --format=csv -o first run.litl
    expect_status 0 litl_print --format=csv run.litl
    cmp first out
    # The probe came after its field's reading of the clock. A thousandth of the wait is allowed.
    tail -n 1 out | awk -F'[,=]' '{ exit !($1 > $12 - 1500000 && $1 < $12 + 500000000) }'
}

test_merging_reports_damage_inside_an_intact_looking_trace() {
    local offset
    build
    touch go
    litl_record --depth 0 -o run.litl -- ./counted hold 5555
    offset=$(grep -obUaP '\xc7LNK\x01' run.litl | head -n 1 | cut -d: -f1)
    printf 'damage' | dd of=run.litl bs=1 seek=$((offset + 100)) conv=notrunc status=none
    expect_status 1 litl_merge -o all.litl run.litl
    expect_in err "fails its checksum"
}

test_an_output_never_replaces_a_live_trace() {
    build
    litl_record -o other.litl -- true
    litl_record -o run.litl -- ./counted hold 6666 &
    wait_until test -e ready.6666
    expect_status 1 litl_merge -o run.litl other.litl
    touch go
    wait
    expect_equal "$(count_blocks 6666 run.litl)" 500
}

run_tests
