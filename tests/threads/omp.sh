#!/bin/bash
# The omp tracer, on GCC's runtime and LLVM's.
# shellcheck source=tests/threads/common.sh
. "$LITL_SOURCE/tests/threads/common.sh"

export OMP_WAIT_POLICY=passive OMP_CANCELLATION=true KMP_TEAMS_THREAD_LIMIT=4

# Makes the programs by_gcc and by_clang, and mixed, which is GCC's code on LLVM's runtime.
compile_all() {
    compile by_gcc gcc constructs.c -fopenmp -rdynamic
    compile by_clang clang constructs.c -fopenmp -rdynamic
    compile mixed gcc constructs.c -fopenmp -rdynamic -Wl,--as-needed -l:libomp.so.5
}

test_charges_imbalance_to_barriers_and_idle_time_to_nothing() {
    compile_all
    for program in by_gcc by_clang; do
        record --trace=omp,pthread "$program" imbalance
        expect imbalance "$programs/constructs.c"
    done
}

test_keeps_idle_time_out_while_spinning_workers_are_sampled() {
    compile_all
    OMP_WAIT_POLICY=active record --trace=omp,cpu by_clang imbalance
    expect imbalance "$programs/constructs.c"
}

test_ends_workers_with_the_region_across_flushes() {
    compile_all
    for program in by_gcc by_clang; do
        LITL_BUFFER_SIZE=16384 record_unchanged omp "$program" many
        expect counts omp_parallel=6000 omp_barrier=6000
        expect members_end_with_primary
    done
}

test_counts_each_construct_once() {
    compile_all
    for program in by_gcc by_clang mixed; do
        record_unchanged omp "$program" counts
        expect counts omp_fork=1 omp_parallel=3 omp_barrier=12 omp_critical_wait=20 omp_critical=20 \
            omp_ordered_wait=5 omp_ordered=5 omp_lock_wait=10 omp_unlock=10
        expect locks
        [ "$program" = by_gcc ] || expect counts omp_loop=6 omp_single=1
    done
}

test_traces_every_form_of_region() {
    compile_all
    for program in by_gcc by_clang; do
        record_unchanged omp "$program" forms
        expect counts omp_parallel=20 omp_task=2
        record_unchanged omp "$program" nested
        expect counts omp_fork=33 omp_parallel=42
        record_unchanged omp "$program" teams
        expect counts omp_fork=4 omp_parallel=8 omp_barrier=8
        expect members_end_with_primary
    done
    record_unchanged omp by_gcc cancel_loops cancel_regions
    expect counts omp_parallel=72
    record_unchanged omp by_gcc split
    expect counts omp_parallel=20 omp_barrier=20
}

test_nests_tasks() {
    compile_all
    record_unchanged omp by_gcc tasks
    expect counts omp_task=472 omp_taskwait=232 omp_taskgroup=1
    record_unchanged omp by_clang tasks
    expect counts omp_task_create=472 omp_taskwait=232 omp_taskgroup=1 omp_taskloop=1
    expect tasks 472
}

test_untied_tasks_nest_with_functions_and_complete_once() {
    need_built OTF2 LIBDW
    compile instrumented clang constructs.c -fopenmp -rdynamic -O0 -finstrument-functions
    record_unchanged omp,functions instrumented tasks
    litl_print --format=jsonl run.litl | python3 -B "$LITL_SOURCE/tests/functions/call_tree.py" >trees
    expect_equal "$(grep -o fibonacci trees | wc -l)" 465
    litl_convert -o out.otf2 run.litl
    otf2-print out.otf2 >records
    for kind in CREATE COMPLETE; do
        sed -n "s/^THREAD_TASK_$kind .*Thread Team//p" records | sort >$kind
    done
    expect_equal "$(wc -l <CREATE)" 472
    diff CREATE COMPLETE
}

test_gives_whole_stacks_on_request() {
    compile_all
    for program in by_gcc by_clang; do
        record --trace=omp --call-sites "$program" imbalance
        expect callers omp_parallel main
    done
}

test_traces_fortran() {
    compile regions gfortran regions.f90 -fopenmp
    record_unchanged omp regions
    expect counts omp_parallel=2 omp_critical=10 omp_lock_wait=2 omp_unlock=2
}

test_traces_a_runtime_that_python_loads() {
    for compiler in gcc clang; do
        compile "$compiler.so" "$compiler" constructs.c -fopenmp -shared -fPIC
        record --trace=omp python3 -c "import ctypes; ctypes.CDLL('$built/$compiler.so').counts()"
        expect counts omp_parallel=3 omp_barrier=12 omp_critical=20 omp_lock_wait=10
    done
}

test_keeps_another_tool_working() {
    compile_all
    compile tool.so clang tool.c -shared -fPIC
    compile with_tool clang constructs.c "$programs/tool.c" -fopenmp -rdynamic
    record_unchanged omp with_tool counts
    expect_in said "tool: 1 3 3 7"
    expect counts omp_parallel=3
    export OMP_TOOL_LIBRARIES=missing.so:$built/tool.so
    record_unchanged omp by_clang counts
    expect_in said "tool: 1 3 3 7"
    expect counts omp_parallel=3
    DECLINE=1 record_unchanged omp by_clang counts
    expect counts omp_parallel=3
}

test_warns_when_tools_are_disabled() {
    compile_all
    OMP_TOOL=disabled expect_status 0 litl_record -o run.litl --trace=omp by_clang counts
    expect_in err "turned off by OMP_TOOL; the trace is incomplete"
}

run_tests
