# shellcheck shell=bash source=tests/mpi/common.sh
# One timeline from Open MPI jobs whose nodes have clocks that are seconds apart and drift.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

test_no_message_arrives_before_it_was_sent() {
    expect_status 0 launch_on_nodes 7 "$(program job)" start init talk finalize stop
    expect_equal "$(cat out err)" ""
    expect_aligned drift 70 0 | sed 's/^/# /' >&3
    expect_equal "$(describe 3 all.litl)" "n0 n1 n2 n3 n4 n5 n2"

    litl_print --summary all.litl >summary
    expect_times summary "clocks           measured against rank 0, error at most" 1
    expect_equal "$(grep -c '^  clock corrected by .* ppm, error at most' summary)" 6

    litl_split -f all.litl -d parts
    litl_merge -o again.litl parts
    expect_same_events all.litl again.litl

    # One rank's file is enough to place its events.
    litl_print --format=jsonl --rank 4 all.litl | cmp - <(litl_print --format=jsonl run.r4.litl)
}

test_the_check_fails_without_measurements() {
    nodes=('n0 0 0 0' 'n1 3 100 3000' 'n2 -2 100 -2000')
    launch_on_nodes 3 "$(program unlinked)" start init talk finalize stop
    litl_merge -o all.litl run.r*.litl
    expect_status 1 check_timeline all.litl 30 0
    expect_in err "received before it was sent"
}

test_a_trace_inside_mpi_gets_both_measurements() {
    launch_on_nodes 3 "$(program job)" init-thread start talk stop finalize
    expect_aligned drift 30 0
}

test_litls_calls_get_both_measurements_on_either_side_of_mpi() {
    launch_on_nodes 2 "$(program job)" start-coded mark init talk stop-coded finalize
    expect_aligned drift 20 2
    launch_on_nodes 2 "$(program job)" init start-coded talk finalize mark stop-coded
    expect_aligned drift 20 2
}

test_times_are_on_the_clock_of_rank_0() {
    nodes=('n0 9 0 0' 'n1 0 0 0')
    launch_on_nodes 2 "$(program job)" start init talk finalize stop
    expect_aligned drift 20 0 9000000000
}

test_litl_record_measures_an_unlinked_program_with_ranks_left_out() {
    # Rank 3 is measured against rank 1 or 2, and those against rank 0.
    launch_on_nodes 4 litl_record --mpi --ranks 3 -o run.litl -- "$(program unlinked)" \
        init mark finalize
    expect_files run.r3.litl
    expect_aligned drift 0 1
    # litl_heap leaves out our wrapper, which the trace has between the program and MPI's call.
    litl_heap top --json -n0 --by calls run.r3.litl | python3 -c '
import json, sys
stacks = [site["stack"] for site in json.load(sys.stdin)["sites"]]
print(*{caller["function"] for stack in stacks for callee, caller in zip(stack, stack[1:])
        if callee.get("function", "").endswith("MPI_Init") and "libmpi" in callee["module"]})' >callers
    expect_equal "$(cat callers)" main
}

test_an_aborted_job_keeps_its_events_and_first_measurement() {
    expect_status 7 launch_on_nodes 3 "$(program job)" start init talk abort
    expect_aligned offset 30 0
}

test_processes_without_a_measurement_borrow_their_nodes() {
    launch_on_nodes 2 "$(program job)" start init mark fork \
        run "$(program serial) named run.r%r.helper.litl" finalize stop
    expect_aligned drift 0 6
}

test_fortran_is_measured_through_each_binding() {
    local binding
    need_commands gfortran
    compile -O1 -D_GNU_SOURCE -c "$here/programs/mark.c" "-I$LITL_SOURCE/src/include"
    for binding in HEADER MODULE F08; do
        mpif90.openmpi "-D$binding" -o job "$here/programs/job.F90" mark.o "${our_flags[@]}"
        # Rank 1 calls MPI_Init_thread.
        launch -n 1 litl_record --mpi -o run.litl -- ./job : \
            -n 1 env "NODE=${nodes[1]}" "LD_PRELOAD=$(program node)" \
            litl_record --mpi -o run.litl -- ./job threaded
        expect_aligned drift 0 2
    done
}

# These clocks also run apart from the raw one, each at a rate of its own, as NTP makes them.
test_the_monotonic_and_realtime_methods_are_measured_too() {
    nodes=('n0 0 0 0' 'n1 3 100 4000 -100' 'n2 -2 100 -3000 100')
    local method
    for method in monotonic realtime; do
        export LITL_TIMING_METHOD=$method
        launch_on_nodes 3 "$(program job)" start init talk finalize stop
        expect_equal "$(describe 4 run.r*.litl)" "drift drift drift"
        litl_print --summary run.r1.litl >summary
        expect_in summary "$method"

        # With rank 0 on the default method, the common clock is the true one.
        launch -n 1 env -u LITL_TIMING_METHOD "$(program job)" start init talk finalize stop : \
            -n 2 env "NODE=${nodes[1]}" "LD_PRELOAD=$(program node)" \
            "$(program job)" start init talk finalize stop
        expect_aligned drift 30 0
    done
}

test_those_methods_keep_the_leaders_times_and_count_from_the_start() {
    local rank method first
    nodes=('n0 5 0 0' 'n1 9000 0 0' 'n2 -2 0 0')
    for method in monotonic realtime; do
        for rank in 0 1 2; do
            LITL_TIMING_METHOD=$method PMI_RANK=$rank on_node "${nodes[rank]}" \
                "$(program serial)" named 'run.r%r.litl'
        done
        expect_equal "$(columns 2 run.r*.litl | xargs)" "0 0 1 1 2 2"
        expect_equal "$(describe 4 run.r*.litl)" "wall wall wall"
        # Recording starts before the first event, and all is over within a minute.
        expect_equal "$(columns 2 --from 1ns --until 1min run.r*.litl | xargs)" "0 0 1 1 2 2"
    done
    first=$(columns 1 run.r*.litl | sed -n '1s/.........$//p')
    ((first <= $(date +%s) && first > $(date +%s) - 600)) || fail "$first is no wall time"
    expect_equal "$(columns 1 --rank 1 run.r*.litl)" "$(columns 1 run.r1.litl)"
}

test_hosts_without_measurements_are_aligned_by_the_wall_clock() {
    local rank
    nodes=('n0 0 0 0' 'n1 3 0 0' 'n2 -2 0 0')
    for rank in 0 1 2; do
        PMI_RANK=$rank on_node "${nodes[rank]}" "$(program serial)" named 'run.r%r.litl'
    done
    litl_merge -o all.litl run.r*.litl
    expect_equal "$(columns 2 all.litl | xargs)" "0 0 1 1 2 2"
    expect_equal "$(describe 4 run.r[12].litl)" "wall wall"
    litl_print --summary all.litl >summary
    grep -q '^clocks           .*wall clock' summary
}

test_one_host_without_measurements_keeps_its_times() {
    PMI_RANK=0 serial named run.r0.litl
    PMI_RANK=1 serial named run.r1.litl
    expect_aligned none 0 2
    litl_print --summary all.litl >summary
    expect_times summary "clocks  " 0
}

# Descriptor 3 takes remarks for the log.
run_tests 3>&1
