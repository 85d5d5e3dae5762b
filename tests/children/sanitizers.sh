# shellcheck shell=bash source=tests/children/common.sh
# A sanitizer's build runs as it does untraced, and the trace says that it lacks it.
. "$LITL_SOURCE/tests/children/common.sh"

# Sanitizers want fixed addresses on new kernels.
record_for() {
    expect_status "$1" setarch -R timeout -k 5 120 litl_record -o run.litl "${@:2}"
}

# Arguments: a compiler, a sanitizer, its status and words on finding a mistake, and flags.
expect_checks_work() {
    "$1" -g -w -D_GNU_SOURCE -pthread "-fsanitize=$2" "${@:5}" -o faulty \
        "$LITL_SOURCE/tests/children/programs/faulty.c"
    record_for 0 ./faulty "" 'a b'
    expect_equal "$(cat out)" "faulty <> <a b>"
    expect_equal "$(unseen)" "1 ./faulty: it runs under a sanitizer"
    record_for "$3" sh -c "./faulty $2; exit"
    expect_in err "$4"
    expect_equal "$(unseen)" "1 ./faulty: it runs under a sanitizer"
}

test_gccs_shared_runtimes() {
    expect_checks_work gcc address 1 heap-buffer-overflow
    expect_checks_work gcc thread 66 "data race"
    expect_checks_work gcc leak 23 "detected memory leaks"
}

test_gccs_static_runtimes() {
    expect_checks_work gcc address 1 heap-buffer-overflow -static-libasan
    expect_checks_work gcc thread 66 "data race" -static-libtsan
}

test_clangs_static_runtimes() {
    export ASAN_OPTIONS=symbolize=0 MSAN_OPTIONS=symbolize=0:exitcode=77
    expect_checks_work clang address 1 heap-buffer-overflow
    expect_checks_work clang memory 77 use-of-uninitialized-value
}

test_however_it_is_reached() {
    build_own faulty -fsanitize=address
    build_own ender -static
    printf '#!%s option\n' "$built/faulty" >script
    chmod +x script
    record_for 0 ./script last
    expect_equal "$(cut -d' ' -f2- out)" "<option> <./script> <last>"
    record_for 0 env ender system "faulty static"
    expect_equal "$(cat out)" "faulty <static>"
    record_for 0 "$(loader)" --library-path /none "$built/faulty" x
    expect_equal "$(cut -d' ' -f2- out)" "<x>"
    LD_PRELOAD=$preload expect_status 0 setarch -R faulty plain
    expect_equal "$(cat out)" "faulty <plain>"
    expect_in err "runs under a sanitizer"
}

test_a_runtime_that_the_user_preloads_keeps_working() {
    local runtime
    runtime=$(gcc -print-file-name=libasan.so)
    build plain ../../children/programs/faulty.c
    record_for 1 env "LD_PRELOAD=$runtime" plain leak
    expect_in err "detected memory leaks"
    expect_equal "$(unseen)" "1 $built/plain: it runs under a sanitizer"
    expect_status 0 setarch -R env "LD_PRELOAD=$runtime" litl_record -o run.litl plain
    expect_equal "$(cat out) $(unseen)" "plain 1 $built/plain: it runs under a sanitizer"
}

test_a_rank_that_only_measures_clocks_runs() {
    need_built MPI
    build_own faulty -fsanitize=address
    OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 record_for 0 --mpi --ranks 0 faulty idle
    expect_equal "$(cat out) $(echo run*)" "faulty <idle> run*"
}

test_the_undefined_behaviour_sanitizer_is_traced() {
    build undefined parent.c -fsanitize=undefined
    record undefined generations
    expect_equal "$(count_of 6004) $(unseen)" "1 "
}

run_tests
