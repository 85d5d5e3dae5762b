#!/usr/bin/env bash
# When snapshots are taken, and that the program goes on afterwards.
# shellcheck source=tests/snapshots/common.sh
. "$LITL_SOURCE/tests/snapshots/common.sh"

build_traced cases

test_takes_one_at_every_kind_of_exit() {
    local name
    for name in plain deep_exit bare_exit thread_exit first_thread_ends; do
        record --snapshot=exit cases "$name"
        expect_equal "$(count_marks)" 1
        expect_claims
    done
}

# Linux has had /proc/thread-self only since 3.17.
test_takes_one_without_thread_self() {
    strace -f -o calls -P /proc/thread-self/maps -e trace=openat -e inject=openat:error=ENOENT \
        litl_record -o run.litl --snapshot=exit cases first_thread_ends >said
    expect_in calls INJECTED
    expect_equal "$(count_marks)" 1
    expect_claims
}

has_mark() {
    [ "$(count_marks 2>/dev/null)" != 0 ]
}

# Arguments: the signal, "-" to send it to the group or else "", and options of litl_record.
signal_from_outside() {
    rm -f line ready run.litl
    mkfifo line
    setsid litl_record -o run.litl "${@:3}" cases wait_for_line <line >said &
    exec 3>line
    wait_until test -e ready
    kill -s "$1" -- "$2$!"
    wait_until has_mark
    echo >&3
    wait $!
    expect_claims --snapshot=1
}

test_takes_one_on_a_signal_to_litl_record() {
    signal_from_outside USR1 "" --snapshot=signal
    expect_equal "$(count_marks)" 1
}

test_takes_one_on_a_signal_to_the_group() {
    signal_from_outside USR1 - --snapshot=signal
}

test_takes_one_on_a_chosen_signal() {
    signal_from_outside HUP "" --snapshot-signal=HUP
    signal_from_outside 40 "" --snapshot-signal=40
}

count_nodes() {
    figure '*[t["blocks"] for t in a["types"] if t["type"] == "node"]' types "$@"
}

test_numbers_several_and_keeps_them_through_merge_and_split() {
    litl_record -o first.litl --snapshot=signal --snapshot=exit cases several
    expect_equal "$(count_marks first.litl)" 4
    expect_equal "$(count_nodes --snapshot=1 first.litl) $(count_nodes first.litl)" "1 3"
    record cases plain
    litl_merge -o both.litl run.litl first.litl
    expect_equal "$(count_nodes --snapshot=2 both.litl)" 2
    litl_split -f both.litl -d parts
    expect_equal "$(count_nodes --snapshot=3 parts/first.litl)" 3
}

# Arguments: those for programs/storm.c.
check_storm() {
    local last
    build_traced storm
    record --snapshot=signal storm "$@"
    last=$(cat said)
    seq -f 'leaks --json --snapshot=%g' "$last" | litl_heap shell run.litl >answers
    python3 "$here/calm.py" "$last" <answers
    expect_equal "$(count_marks)" "$last"
    litl_print --format=csv run.litl >events
    expect_equal "$(awk -F, -f "$here/live.awk" events)" \
        "$(seq -f 'stats --json --snapshot=%g' "$last" | litl_heap shell run.litl |
            grep -oE '"snapshot_blocks": ?[0-9]+' | grep -oE '[0-9]+')"
}

test_two_threads_call_amid_a_storm() {
    check_storm call 12
    expect_equal "$(cat said)" 13
}

test_signals_come_amid_a_storm() {
    check_storm signal 12
    [ "$(cat said)" -gt 1 ] || fail "no signal brought a snapshot"
}

test_no_signal_is_lost_inside_realloc() {
    check_storm alone 12
    expect_equal "$(cat said)" 13
}

test_leaves_errno_signals_and_output_unchanged() {
    record --snapshot=signal cases unchanged
    expect_equal "$(cat said)" "before after"
    LITL_PORTABLE=1 record --snapshot=signal cases unchanged
}

test_notes_threads_that_cannot_be_stopped() {
    expect_status 0 timeout 60 litl_record -o run.litl cases deaf
    expect_in err "could not be stopped"
    mv out said
    expect_claims
    litl_heap leaks run.litl >text 2>&1
    expect_in text "2 threads"
}

test_spares_a_stack_that_is_too_small() {
    record --snapshot=signal cases tiny_stack
    expect_claims
    record --snapshot=signal cases small_signal_stack
    expect_equal "$(count_marks)" 2
    expect_claims
}

test_children_forked_during_a_snapshot_take_their_own() {
    expect_status 0 timeout 60 litl_record -o run.litl cases fork_amid
    mv out said
    expect_claims --snapshot=2
}

test_a_vfork_child_takes_none() {
    record --snapshot=exit cases vforked
    expect_equal "$(count_marks)" 2
    expect_claims
}

test_a_kill_during_one_leaves_the_one_before() {
    expect_status 137 litl_record -o run.litl cases killed
    mv out said
    expect_equal "$(count_marks)" 2
    expect_claims --snapshot=1
    expect_claims
}

test_says_when_it_has_no_descriptor() {
    expect_status 0 litl_record -o run.litl cases no_descriptors
    expect_in err "took no snapshot: /proc cannot be read"
    mv out said
    expect_claims
}

test_takes_none_while_paused() {
    record --paused --snapshot=signal cases paused
    expect_claims
    litl_heap leaks run.litl >text 2>&1
    expect_in text "recording was paused"
}

test_takes_none_when_sampling() {
    expect_status 0 litl_record -o run.litl --sample=4K cases result
    expect_equal "$(cat out)" ENOTSUP
    expect_in err "this run is sampled"
}

test_refuses_options_that_clash() {
    expect_status 2 litl_record --sample=4K --snapshot=exit true
    expect_in err "leave out --sample"
    expect_status 2 litl_record --paused --snapshot-signal=USR2 true
    expect_in err "must differ"
    expect_status 2 litl_record --snapshot=sometimes true
    expect_in err "exit, signal or call"
}

test_calls_do_nothing_without_litl_record() {
    expect_status 0 cases result
    expect_equal "$(cat out err)" ENODATA
    build disabled cases.c -DLITL_DISABLE "-I$LITL_SOURCE/src/include"
    record disabled result
    expect_equal "$(cat said) $(count_marks)" "0 0"
}

run_tests
