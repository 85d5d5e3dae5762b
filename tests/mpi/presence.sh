# shellcheck shell=bash source=tests/mpi/common.sh
# Jobs in which only some ranks have liblitl-mpi. job.c receives with any source and any tag, and
# uses collectives, so a message of ours would fail it.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

steps=(start init talk finalize stop)

# Arguments: a word with + for each rank that has the library and - for each other, then a command.
launch_some() {
    local rank library words=()
    for ((rank = 0; rank < ${#1}; rank++)); do
        library=
        [ "${1:rank:1}" = - ] || library=:$our_library/liblitl-mpi.so
        words+=(: -n 1 env "NODE=${nodes[rank]}" "LD_PRELOAD=$(program node)$library" "${@:2}")
    done
    expect_status 0 launch "${words[@]:1}"
}

expect_some_measured() {
    launch_some -+-++ "$1" "${steps[@]}"
    expect_equal "$(cat out err)" ""
    expect_equal "$(describe 1,4 run.r*.litl)" "0 wall 1 drift 2 wall 3 drift 4 drift"
    litl_print --summary run.r*.litl >summary
    expect_in summary "measured against rank 1,"
    rm run.r*.litl

    launch_some -+ "$1" "${steps[@]}"
    expect_equal "$(cat out err)" ""
    expect_equal "$(describe 4 run.r*.litl)" "wall wall"
}

test_open_mpi_measures_among_the_ranks_that_have_the_library() {
    expect_some_measured "$(program unlinked)"
}

test_mpich_measures_among_the_ranks_that_have_the_library() {
    use_mpich
    expect_some_measured "$(program unlinked_mpich)"
}

test_mpich_measures_under_a_server_that_takes_one_init() {
    use_mpich
    launch_some -+-++ python3 "$here/one_init.py" "$(program unlinked_mpich)" "${steps[@]}"
    expect_equal "$(cat out err)" ""
    expect_equal "$(describe 1,4 run.r*.litl)" "0 wall 1 drift 2 wall 3 drift 4 drift"
}

test_every_choice_of_ranks_finds_itself_and_disturbs_no_other() {
    mpicc.openmpi -O1 -DMPI_IS_LINKED -D_GNU_SOURCE -o members "$here/programs/members.c" \
        "$LITL_SOURCE"/src/preload/mpi/{members,calls}.c "-I$LITL_BUILD" "-I$LITL_SOURCE"/src{,/include}
    expect_equal "$(launch -n 6 ./members)" 64
}

test_a_rank_is_measured_behind_a_wrapper_that_drops_the_library() {
    local preload
    for preload in -uLD_PRELOAD "LD_PRELOAD=libm.so.6 $our_library/liblitl-alloc.so"; do
        expect_status 0 launch -n 2 litl_record --mpi -o run.litl -- \
            env "$preload" "$(program unlinked)" init finalize
        litl_print --summary run.r1.litl >summary
        expect_in summary "measured against rank 0,"
        rm run.r*.litl
    done
}

test_a_child_preloads_just_the_libraries_of_its_parent() {
    names() { litl_record "$@" printenv LD_PRELOAD | tr : '\n' | sed 's|.*/||; s|\.so.*||' | xargs; }
    expect_equal "$(names --mpi -- env -i)" "liblitl-alloc liblitl-mpi liblitl"
    expect_equal "$(names --mpi -- env LD_PRELOAD=libm.so.6)" "liblitl-alloc liblitl-mpi liblitl libm"
    expect_equal "$(names --mpi -- env env)" "liblitl-alloc liblitl-mpi liblitl"
    expect_equal "$(names -- env -i)" "liblitl-alloc liblitl"
}

test_a_stopped_tracer_records_no_measurement_and_keeps_no_rank_waiting() {
    local rank=(-n 1 litl_record --mpi -o run.litl -- "$(program unlinked)") rest=(init talk finalize)
    expect_status 0 launch "${rank[@]}" "${rest[@]}" : "${rank[@]}" stop-tracer "${rest[@]}" : \
        "${rank[@]}" "${rest[@]}"
    litl_print --summary run.r2.litl >summary
    expect_in summary "measured against rank 0,"
    litl_print --summary run.r1.litl >summary
    if grep "measured against" summary; then fail "the stopped rank has a measurement"; fi
}

test_a_rank_that_comes_late_is_measured() {
    mpicc.openmpi -shared -fPIC -o late.so "$here/programs/late.c"
    expect_status 0 launch -n 3 env LATE_RANK=1 \
        "LD_PRELOAD=$our_library/liblitl-mpi.so:$PWD/late.so" "$(program unlinked)" "${steps[@]}"
    expect_equal "$(cat out err)" ""
    expect_aligned drift 30 0
}

# Arguments: the program, which runs where the launcher's store is of no use.
expect_only_a_promise_to_measure() {
    launch_some ++ "$1" "${steps[@]}"
    expect_times err LITL_MPI_EVERY_RANK=1 1
    expect_equal "$(describe 4 run.r*.litl)" "wall wall"
    LITL_MPI_EVERY_RANK=1 launch_some ++ "$1" "${steps[@]}"
    expect_equal "$(cat out err)" ""
    expect_aligned drift 20 0
}

test_nothing_is_measured_if_open_mpi_exchanges_no_keys() {
    export OMPI_MCA_pmix_base_collect_data=0
    expect_only_a_promise_to_measure "$(program unlinked)"

    # Every rank is known to be inside a collective merge.
    launch_on_nodes 2 "$(program job)" start init talk stop merge inside.litl 'run.r%r.litl' finalize
    expect_equal "$(describe 4 inside.litl)" "offset offset"
    expect_aligned drift 20 0
}

test_nothing_is_measured_without_hydras_socket() {
    use_mpich
    launcher+=(-pmi-port)
    expect_only_a_promise_to_measure "$(program unlinked_mpich)"
}

test_an_mpi_that_ignores_hydra_ends_well() {
    use_mpich
    printf '%s\n' '#include <mpi.h>' '#include <stdlib.h>' \
        'int MPI_Init(int *c, char ***v) { unsetenv("PMI_FD"); return PMPI_Init(c, v); }' >alone.c
    mpicc.mpich -shared -fPIC -o alone.so alone.c
    local preload=LD_PRELOAD=$our_library/liblitl-mpi.so:$PWD/alone.so
    expect_status 0 launch -n 1 env "$preload" "$(program unlinked_mpich)" init finalize : \
        -n 1 env "$preload" "$(program unlinked_mpich)" init finalize run 'sleep 1; echo ended'
    expect_equal "$(cat out err)" ended
}

test_the_launchers_word_goes_before_a_false_promise() {
    LITL_MPI_EVERY_RANK=1 launch_some +-+ "$(program unlinked)" "${steps[@]}"
    expect_equal "$(describe 4 run.r*.litl)" "drift wall drift"
}

run_tests
