# shellcheck shell=bash source=tests/mpi/common.sh
# litl_profile_mpi against litl_profile.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

test_workers_give_the_same_answers() {
    python3 "$LITL_SOURCE/tests/profile/shared.py" "${launcher[@]}" -n 3
}

run_tests
