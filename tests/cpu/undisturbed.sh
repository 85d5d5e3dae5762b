#!/usr/bin/env bash
# A sampled program behaves as it would otherwise. The programs check that themselves.
# shellcheck source=tests/cpu/common.sh
. "$LITL_SOURCE/tests/cpu/common.sh"

build_own signals signals
build_own calls calls "${litl_flags[@]}" -ldl -Wl,-z,now

# Arguments: options, a program and its case.
survive() {
    sample --cpu-rate=10000 "$@"
    expect_ms ";${*: -1}" 10
}

test_the_program_keeps_its_signals_and_timers() {
    for name in own_timers dispositions library_signals; do
        both_ways survive signals "$name"
    done
}

test_a_handler_is_not_charged_for_the_code_that_it_interrupts() {
    LITL_PORTABLE=1 sample signals same_ticks
    expect_ms 'same_ticks' 100
    expect_ms ';count$' 0 20
}

test_waiting_for_signals_finds_none_of_ours() {
    both_ways survive signals waits
}

test_the_queue_of_signals_does_not_overflow() {
    survive signals full_queue
    survive signals blocked_for_long
    (ulimit -i 200 && litl_record -o run.litl --trace=cpu signals blocked_for_long >said)
}

test_gprof_still_has_its_profile() {
    build_own profiled signals -pg
    survive profiled blocked_for_long
    gprof -b -p "$built/profiled" gmon.out | awk '$NF == "blocked_for_long" && $3 > 0' | grep .
}

run_children() {
    litl_record -o run.litl --trace=cpu --cpu-rate=10000 signals children >said 2>err || fail "$(cat said err)"
    expect_in said "done"
}

test_no_signal_follows_into_another_program() {
    build_own untraced signals -static
    cp "$built/untraced" .
    both_ways run_children
}

test_no_call_is_interrupted() {
    both_ways survive calls polls
    both_ways survive calls sleeps
}

test_it_holds_no_thread_and_no_descriptor() {
    both_ways survive calls descriptors
    sample calls many_threads
    expect_ms ';one_of_many' 80
}

check_small_stacks() {
    sample --cpu-rate=10000 calls small_stacks
    expect_ms ';fill_stack;with_no_room' 60
    expect_ms 'in_fibre' 60
    expect_ms ';small_stacks;beside_signal_stack' 25
}

test_small_stacks_do_not_overflow() {
    both_ways check_small_stacks
}

check_go() {
    litl_record -o run.litl --trace=cpu --cpu-rate=10000 ./goroutines >said
    expect_equal "$(cat said)" 899999400
    litl_convert -o cpu.folded run.litl
    expect_ms 'main\.main\.func1' 20
    [ "$(uname -m)" != x86_64 ] || expect_ms 'asyncPreempt$' 0 30
}

test_go_runs() {
    go build -o goroutines "$LITL_SOURCE/tests/cpu/programs/goroutines.go"
    both_ways check_go
}

check_locks() {
    survive --trace=malloc --snapshot=call calls locks
    litl_heap why "$(head -1 said)" run.litl >out
    expect_in out "stack of thread"
}

test_samples_in_the_allocator_the_loader_and_snapshots_do_no_harm() {
    both_ways check_locks
}

test_buffers_from_malloc_are_refused() {
    LITL_BUFFER_BACKING=malloc litl_record -o run.litl --trace=cpu signals dispositions >said 2>err
    expect_in err "LITL_BUFFER_BACKING=malloc; the trace is incomplete"
}

run_tests
