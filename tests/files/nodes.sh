#!/usr/bin/env bash
# Processes that want one name, where flock keeps nobody out and process ids repeat.
# shellcheck source=tests/files/common.sh
. "$LITL_SOURCE/tests/files/common.sh"

"$CC" -D_GNU_SOURCE -U_FORTIFY_SOURCE -shared -fPIC -o "$built/node.so" "$LITL_SOURCE/tests/files/programs/node.c"

# Arguments: a node's name, and a command to run there.
on() {
    echo "$1" >"$built/boot.$1.$BASHPID"
    NODE=$built/boot.$1.$BASHPID LD_PRELOAD=$built/node.so "${@:2}"
}

test_a_crowd_with_one_name_and_one_pid_loses_nothing() {
    local round code
    for round in fresh rerun stale-lock; do
        rm -f flag.* run.[0-9]*
        [ $round != stale-lock ] || touch -d '1 hour ago' .run.litl.lock
        for code in $(seq 12); do
            NODE_PID=77 on "node$((code % 4))" client wait=flag.start name=run.litl "event=$code" \
                "touch=flag.$code" wait=flag.end 2>/dev/null &
        done
        touch flag.start
        for code in $(seq 12); do
            wait_until test -e "flag.$code"
        done
        touch flag.end
        wait
        expect_equal "$round $(codes run*.litl) $(find . -name '.run*')" "$round $(seq 12 | xargs) "
    done
}

test_a_live_trace_stays_whoever_wants_its_name() {
    local node
    for node in west east; do
        rm -f flag.* run.*
        [ $node = west ] || export NO_FLOCK=1
        make_trace other.litl 9
        on east client name=run.litl event=1 touch=flag.ready wait=flag.go event=2 &
        wait_until test -e flag.ready
        expect_status 0 on $node client name=run.litl event=3
        expect_status 0 on $node litl_record -o run.litl -- true
        expect_in err "another process is recording"
        expect_status 1 on $node litl_merge -o run.litl other.litl
        touch flag.go
        wait
        expect_equal "$(codes run.litl), $(codes run.*.litl), $(echo run.litl*)" "1 2, 3, run.litl"
    done
}

test_litl_record_holds_its_name_until_it_has_gathered() {
    on east litl_record -o run.litl -- sh -c 'client name=/dev/null touch=flag.ready wait=flag.go; true' &
    wait_until test -e flag.ready
    # As after a long silence of the first process.
    touch -d '2 hours ago' run.litl
    on west litl_record -o run.litl -- true
    touch flag.go
    wait
    expect_status 0 litl_print --summary run.litl
    expect_in out "command client"
    expect_equal "$(echo run.litl*)" run.litl
}

test_a_dead_run_frees_its_name_at_once_on_its_own_node() {
    export NO_FLOCK=1
    # shellcheck disable=SC2016
    expect_status 137 on east litl_record -o run.litl -- sh -c 'kill -KILL $PPID $$'
    wait_until on east litl_merge -o flag.copy run.litl
    expect_status 0 on east litl_record -o run.litl -- true
    expect_equal "$(cat err) $(echo run*.litl) $(find . -name '.run*')" " run.litl "
}

test_a_dead_run_frees_its_name_after_an_hour_on_others() {
    expect_status 137 on east client name=run.litl event=1 kill
    touch -d '50 minutes ago' run.litl
    on west client name=run.litl event=2
    expect_equal "$(codes run.litl)" 1
    touch -d '70 minutes ago' run.litl
    on west client name=run.litl event=3
    expect_equal "$(codes run.litl) $(codes run.litl.old)" "3 1"
}

test_an_equal_pid_on_another_node_is_no_earlier_run() {
    local code
    for code in 1 2 3; do
        NODE_PID=77 on "node$code" client name=run.%p.litl "event=$code"
        NODE_PID=77 on "node$code" litl_record -o record.%p.litl -- true
    done
    expect_equal "$(codes run*.litl) $(find . -name 'record*.litl' | wc -l)" "1 2 3 3"
}

test_buffers_stay_off_an_unknown_file_system() {
    UNKNOWN_FS=1 on east client name=run.litl event=1 touch=flag.ready wait=flag.go &
    wait_until test -e flag.ready
    local beside
    beside=$(files .)
    touch flag.go
    wait
    expect_equal "$beside $(codes run.litl)" "run.litl 1"
    grep -aq '/dev/shm/run.litl.*buffers' run.litl
    UNKNOWN_FS=1 on east litl_record -o run.litl -- true
}

run_tests
