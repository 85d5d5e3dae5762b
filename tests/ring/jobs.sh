#!/bin/bash
# MPI jobs whose ranks record into rings.
# shellcheck source=tests/mpi/common.sh
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MMAP MPI_OPENMPI

programs=$LITL_SOURCE/tests/ring/programs

# Arguments: the compiler.
check_sites_and_clocks() {
    "$1" -g -O1 -fno-builtin -fopenmp -DWITH_MPI -o app "$programs/modules.c"
    expect_status 0 launch -n 2 litl_record --ring 768K --mpi -o run.litl ./app 40000
    expect_equal "$(cat err)" ""
    litl_merge -o run.litl run.r*.litl
    python3 -B "$programs/../checks.py" modules 2 MPI_Barrier
    litl_print --summary run.litl >summary
    expect_in summary "measured against rank 0"
}

test_calls_keep_their_sites_and_ranks_their_clocks() {
    check_sites_and_clocks mpicc.openmpi
}

test_they_do_so_with_mpich() {
    use_mpich
    check_sites_and_clocks mpicc.mpich
}

# The last measurement is written over the last chunk, wherever in the file that lies.
test_a_ring_that_is_closed_early_or_merged_gets_both_measurements() {
    local trace
    mpicc.openmpi -O1 -DWITH_MPI -o app "$programs/linked.c" -llitl-mpi "${our_flags[@]}"
    LITL_RING=128K launch_on_nodes 2 ./app 'run.r%r.litl'
    litl_merge -o closed.litl run.r*.litl
    LITL_RING=128K launch_on_nodes 2 ./app 'part.r%r.litl' merged.litl
    for trace in closed.litl merged.litl; do
        litl_print --summary $trace >summary
        expect_times summary " ppm, error at most" 1
        expect_times summary "  kept from" 2
    done
}

run_tests
