# shellcheck shell=bash source=tests/mpi/common.sh
# The waits that litl_profile_mpi finds, against those of litl_profile.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

test_workers_find_the_same_waits_path_and_matrix() {
    local command
    mkdir halo
    "$LITL_BUILD/tests/waits/halo" halo 5 200000 stray >waited
    for command in waits path matrix overview; do
        litl_profile "$command" --json --jobs 1 halo >wanted
        launch -n 3 litl_profile_mpi "$command" --json halo >got
        cmp wanted got
        [[ $command != waits ]] || grep -q "\"waited_ns\": *$(cat waited)" got
    done
}

run_tests
