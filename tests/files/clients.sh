#!/usr/bin/env bash
# What LiTL's clients count on: the fields of a trace, and the names that their ranks ask for.
# shellcheck source=tests/files/common.sh
. "$LITL_SOURCE/tests/files/common.sh"

test_fields_follow_the_trace_in_new_and_old_binaries() {
    local program
    build_client old_client "${LITL_PEER:-$LITL_BUILD/../peer}/usr/include"
    for program in client old_client; do
        rm -f ./*.trace
        $program fields name=./a.trace fields event=1 thread pause no-tid fields resume no-flush \
            many=1 name=b.trace fields finalize fields offset >out 2>err
        diff - out <<END
(none) threads=0 size=65536 file=0 full=0 open=1 paused=0 flush=1 safe=1 tid=1
./a.trace threads=0 size=65536 file=0 full=0 open=1 paused=0 flush=1 safe=1 tid=1
./a.trace threads=2 size=65536 file=1 full=0 open=1 paused=1 flush=1 safe=1 tid=0
b.trace threads=2 size=65536 file=1 full=1 open=1 paused=0 flush=0 safe=1 tid=0
b.trace threads=2 size=65536 file=1 full=1 open=0 paused=0 flush=0 safe=1 tid=0
$(stat -c %s b.trace)
END
    done
}

test_the_filename_is_where_the_events_are() {
    echo precious >taken
    {
        client event=1 fields
        client name=%h.%p event=2 fields
        client name=taken event=3 fields
        client name=parent event=9 fork event=4 fields
    } | cut -d' ' -f1 >flag.names
    expect_equal "$(while read -r name; do codes "$name"; done <flag.names | xargs)" "1 2 3 4"
}

test_fields_outlast_a_fork() {
    LITL_THREAD_SAFETY=0 client name=a.trace pause fork fields >out
    expect_in out "a.trace threads=0 size=65536 file=0 full=0 open=1 paused=1 flush=1 safe=0 tid=1"
}

test_a_rank_that_is_left_out_has_a_filename() {
    LITL_RANKS=0 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 client name=a.trace event=1 fields >out
    expect_equal "$(cut -d' ' -f1 out) $(files .)" "/dev/null "
}

# Rank 0 starts under log_1, and leaves it when told to.
start_rank_0() {
    rm -f flag.*
    client name=log_1 "event=$1" touch=flag.held wait=flag.leave name=log_0 touch=flag.left &
    wait_until test -e flag.held
}

expect_ranks() {
    wait
    expect_equal "$(echo log_*): $(codes log_0), $(codes log_1)" "log_0 log_1: $1, $2"
}

test_a_rank_gets_its_name_when_it_ends_in_every_rerun() {
    local run
    for run in 1 2 3; do
        start_rank_0 "${run}0"
        expect_status 0 client name=log_1 "event=${run}1" name=log_1 touch=flag.leave wait=flag.left
        expect_equal "$(cat err)" ""
        expect_ranks "${run}0" "${run}1"
    done
    expect_equal "$(codes .log_0.old), $(codes .log_1.old)" "20, 21"
}

test_a_rank_gets_its_name_at_a_flush() {
    start_rank_0 10
    expect_status 137 client name=log_1 event=11 touch=flag.leave wait=flag.left many=11 kill
    wait
    expect_equal "$(codes log_0), $(codes log_1)" "10, 11"
}

test_a_rank_that_has_ended_is_given_its_name() {
    start_rank_0 10
    client name=log_1 event=11
    touch flag.leave
    expect_ranks 10 11
}

test_a_rank_that_was_killed_is_given_its_name() {
    start_rank_0 10
    expect_status 137 client name=log_1 event=11 kill
    touch flag.leave
    wait
    expect_equal "$(codes log_0), $(codes log_1)" "10, 11"
}

test_a_late_rank_gives_back_the_name_that_it_passes_through() {
    make_trace log_1 11
    start_rank_0 10
    touch flag.leave
    expect_ranks 10 11
}

test_two_ranks_swap_their_names() {
    client name=log_1 event=10 touch=flag.0 wait=flag.1 name=log_0 touch=flag.asked wait=flag.done &
    client name=log_0 event=11 touch=flag.1 wait=flag.asked name=log_1 touch=flag.done
    expect_ranks 10 11
}

test_a_crowd_ends_with_its_own_names() {
    local rank
    for rank in $(seq 0 15); do
        client wait=flag.start name=log_1 "event=$rank" "touch=flag.$rank" wait=flag.go "name=log_$rank" &
    done 2>err
    touch flag.start
    for rank in $(seq 0 15); do
        wait_until test -e "flag.$rank"
    done
    touch flag.go
    wait
    expect_equal "$(for rank in $(seq 0 15); do codes "log_$rank"; done | xargs)" "$(seq 0 15 | xargs)"
    expect_equal "$(files . | wc -w)" 16
}

run_tests
