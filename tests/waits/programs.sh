# shellcheck shell=bash source=tests/mpi/common.sh
# Real programs with planted delays, and real jobs that hang.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI LIBDW

sources=$LITL_SOURCE/tests/waits/programs

# Arguments: a compiler, a program's name, and flags.
build() {
    "$1" -g -O1 -D_GNU_SOURCE -pthread "$sources/$2.c" -o "$2" "${@:3}"
}

# Arguments: a file of JSON, and a Python expression of `it`.
value_of() {
    python3 -c 'import json, sys; it = json.load(open(sys.argv[1])); print(eval(sys.argv[2]))' "$@"
}

expect_planted_ranks() {
    litl_profile waits --json run.r*.litl >waits.json
    expect_equal "$(python3 "$sources/../planted.py" "$sources/delays.c" waits.json)" 26
    expect_equal "$(value_of waits.json 'it["complete"], 0 < it["efficiency"]["transfer"] <= 1')" "(True, True)"
}

test_finds_each_planted_delay_and_the_lost_message() {
    build mpicc.openmpi delays
    launch -n 4 litl_record --trace mpi -o run.litl -- ./delays
    expect_planted_ranks
    litl_profile matrix --json run.r*.litl >matrix.json
    expect_equal "$(value_of matrix.json '[*it["pairs"][0].values()], [(row["from"], row["tag"]) for row in it["unreceived"]]')" \
        "([1, 0, 2, 1048580], [(3, 99)])"
}

test_finds_them_on_nodes_with_skewed_clocks_and_names_the_function() {
    build mpicc.openmpi delays -finstrument-functions
    launch_on_nodes 4 litl_record --trace mpi,functions -o run.litl -- ./delays
    expect_planted_ranks
    litl_profile path --json run.r*.litl >path.json
    expect_equal "$(value_of path.json '[row["ns"] >= 10 * 60e6 for row in it["regions"] if row.get("name") == "assemble"]')" "[True]"
}

test_finds_each_planted_delay_between_threads() {
    build compile threads -fopenmp
    OMP_WAIT_POLICY=passive litl_record --trace omp,pthread -o run.litl -- ./threads >tids
    litl_profile waits --json run.litl >waits.json
    expect_equal "$(python3 "$sources/../planted.py" "$sources/threads.c" waits.json tids)" 8
    expect_equal "$(value_of waits.json '{row["rank"] for row in it["waits"]}')" "{None}"
}

# Arguments: an expression for value_of, and its value.
shows() {
    litl_profile where --json run*.litl >where.json 2>err && [ "$(value_of where.json "$1")" = "$2" ]
}

# Arguments: those of `shows`, then a command that hangs. It is looked at alive, and then killed.
expect_hang() {
    "${@:3}" &
    local job=$! pids
    wait_until shows "$1" "$2"
    read -ra pids <<<"$(value_of where.json '" ".join({str(row["pid"]) for row in it["threads"]})')"
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wait "$job" || true
    shows "$1" "$2" || fail "after the kill: $(cat where.json)"
}

# Its status is of no interest, since it is killed.
hang() {
    "$@" >/dev/null 2>&1 || true
}

test_finds_a_deadlock_of_ranks_alive_and_killed() {
    build mpicc.openmpi hangs
    expect_hang '[(row["rank"], row["call"]) for row in it["cycle"]], sum(row["is_deadlocked"] for row in it["threads"])' \
        "([(0, 'MPI_Recv'), (1, 'MPI_Ssend'), (2, 'MPI_Waitall')], 4)" \
        hang launch -n 4 litl_record --trace mpi -o run.litl -- ./hangs ring
    litl_profile where run*.litl >out 2>err
    expect_in out "rank 1 waits in MPI_Ssend at hangs.c:26 for rank 2"
}

test_finds_the_rank_that_never_comes_and_claims_no_deadlock() {
    build mpicc.openmpi hangs
    expect_hang 'it["deadlock"], [(row["inside"], row["waits_for"]) for row in it["threads"]]' \
        "(False, [([], []), (['MPI_Barrier'], [{'rank': 2}]), (['MPI_Barrier'], [{'rank': 2}])])" \
        hang launch -n 3 litl_record --trace mpi -o run.litl -- ./hangs absent
}

test_finds_a_deadlock_of_mutexes_alive_and_killed() {
    build mpicc.openmpi hangs
    expect_hang '[(row["call"], row["line"]) for row in it["cycle"]]' \
        "[('pthread_mutex_lock', 14), ('pthread_mutex_lock', 14)]" \
        hang litl_record --trace pthread -o run.litl -- ./hangs mutexes
}

run_tests
