# shellcheck shell=bash source=tests/mpi/common.sh
# MPI workers know what is kept of the processes that they do not open.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

test_workers_give_the_same_answers() {
    local words
    PYTHONPATH=$LITL_SOURCE/tests/kept:$LITL_SOURCE/tests/heap \
        python3 -Bc 'import parts; parts.whole_and_part(1, [30_000, 10_000, 55_000], 90_000)'
    while read -ra words; do
        "${words[@]}" --json part1 >wanted
        expect_in wanted '"kept":{"from_ns":55000,"until_ns":90000'
        launch -n 3 "${words[0]}_mpi" "${words[@]:1}" --json part1 </dev/null | diff wanted -
    done <<'END'
litl_heap --at peak
litl_heap diff --since -20us
litl_profile flat --until=-5us
END
}

run_tests
