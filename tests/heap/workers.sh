# shellcheck shell=bash source=tests/mpi/common.sh
# litl_heap on threads, and litl_heap_mpi, against litl_heap on one thread.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI
export OMPI_MCA_orte_execute_quiet=1

copy_job() {
    if [ ! -e "$built/heap-job" ]; then
        mkdir job
        python3 -B "$LITL_SOURCE/tests/heap/job.py" job
        mv -T job "$built/heap-job" 2>/dev/null || rm -r job # another case was quicker
    fi
    cp -r "$built/heap-job" job
}

# Arguments: the exit status, then those of litl_heap. It leaves the answer in out and err.
expect_alike() {
    expect_status "$1" litl_heap --jobs 1 "${@:2}"
    cat out err >wanted
    [ -s wanted ] || fail "$*: no answer"
    expect_status "$1" litl_heap --jobs 3 "${@:2}"
    cat out err | diff wanted -
    expect_status "$1" launch -n 3 litl_heap_mpi "${@:2}"
    cat out err | diff wanted -
}

# Arguments: a file and an offset in it.
damage() {
    printf 'damaged' | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

test_workers_give_the_same_answers() {
    copy_job
    expect_alike 0 --json -n0 job
    expect_in out '"rank_count":42'
    expect_alike 0 top --at peak --depth 0 -n0 job
    expect_alike 0 leaks --at 9ms -n0 job
    expect_alike 0 ranks --json --heap pool --at 'step#2' -n0 job
    expect_alike 0 churn --rank 3-20 -n0 job
    expect_alike 0 diff --heap mmap --since 5ms -n0 job
}

# Arguments: those of the report.
expect_same_page() {
    litl_heap report --jobs 1 -o wanted.html "$@" 2>wanted
    expect_in wanted.html '"rank_sites":[{'
    expect_status 0 launch -n 3 litl_heap_mpi report -o shared.html "$@"
    cmp wanted.html shared.html
    diff wanted err
}

test_workers_make_the_same_report() {
    copy_job
    expect_same_page job
    expect_in shared.html '"kind":"mark"'
    expect_same_page --at peak --heap mmap job
    expect_same_page --at 'step#2' --rank 3-20 job
}

test_a_large_archive_is_shared_too() {
    copy_job
    litl_merge -o all.litl job
    expect_alike 0 diff -n0 job/0.1.litl all.litl
    damage all.litl $(($(stat -c %s all.litl) * 4 / 5))
    expect_alike 1 stats --json all.litl
    expect_in err "all.litl: "
}

test_the_first_worker_alone_answers_about_one_process() {
    copy_job
    expect_alike 0 part job
}

test_damage_is_told_in_the_order_of_the_files() {
    local file
    copy_job
    for file in job/{0.2,2.5,4.12}.litl; do damage "$file" $(($(stat -c %s "$file") / 2)); done
    truncate -s 1000 job/3.9.litl
    expect_alike 1 top job
    expect_equal "$(grep -oE 'job/(0.2|2.5|4.12).litl: the chunk' err | cut -c5-7 | xargs)" "0.2 2.5 4.1"
}

test_a_failure_of_any_worker_ends_all() {
    copy_job
    expect_alike 1 job missing.litl
    expect_in err "missing.litl: cannot open"
    expect_alike 1 job job/0.0.litl
    expect_in err "give each only once"
    expect_alike 1 --at nowhere job
    expect_in err 'there is no mark "nowhere"'
    expect_alike 1 -o missing/answer job
    expect_alike 2 top --by weight job
}

test_a_worker_that_runs_out_of_memory_says_so() {
    copy_job
    compile -D_GNU_SOURCE -shared -fPIC -o scarce.so "$LITL_SOURCE/tests/heap/programs/scarce.c"
    expect_status 1 env LD_PRELOAD="$PWD/scarce.so" litl_heap job
    mv err wanted
    expect_in wanted "out of memory"
    expect_status 1 launch -n 2 litl_heap_mpi job : -n 1 env LD_PRELOAD="$PWD/scarce.so" litl_heap_mpi job
    cat out err | diff wanted -
}

test_the_transport_carries_large_and_few_packets() {
    launch -n 3 "$LITL_BUILD/tests/mpi/transport"
}

run_tests
