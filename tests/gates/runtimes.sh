# shellcheck shell=bash source=tests/mpi/common.sh
# What the real runtimes keep on purpose is no leak, and what programs forget to free is one.
. "$LITL_SOURCE/tests/mpi/common.sh"

programs=$LITL_SOURCE/tests/gates/programs
# One-sided calls on the program's own memory need this one.
export OMPI_MCA_osc=sm,pt2pt

# Arguments: a key of the answer of leaks, then its options and traces.
figure() {
    litl_heap leaks --json "${@:2}" | python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"
}

# Arguments: the runtime that must have kept something, then the traces.
expect_clean() {
    litl_heap check --leaks 0 "${@:2}" >verdict || fail "$(cat verdict)"
    litl_heap leaks --json --fail-over 0 "${@:2}" >answer
    expect_in answer "\"runtime\":\"$1\""
}

# Arguments: those of blamed.py. The answer is that of the last expect_leaky.
expect_blamed() {
    python3 "$LITL_SOURCE/tests/gates/blamed.py" "$programs/$1" "${@:2}" <answer
}

expect_leaky() {
    expect_status 1 litl_heap check --leaks 0 "$@"
    expect_in out 'Failed: '
    litl_heap leaks --json -n 0 "$@" >answer
}

# Arguments: a runtime, a source, and the words that its leaks must be blamed on. It is built as ./app.
try_app() {
    litl_record -o clean.litl -- ./app >/dev/null
    litl_record -o leaky.litl -- ./app leak >/dev/null
    expect_clean "$1" clean.litl
    expect_leaky leaky.litl
    expect_blamed "$2" program_leaks "${@:3}"
}

in_library=(library.c strdup fopen opendir iconv_open newlocale getline asprintf getaddrinfo regcomp callback other)

test_the_c_library() {
    need_built LIBDW
    compile -g -O2 -pthread -o app "$programs/library.c"
    try_app language "${in_library[@]}"

    # Scripts get the figures that they always have, and may ask for the verdict that they had.
    local kept
    kept=$(figure runtime_bytes clean.litl)
    expect_equal "$(figure bytes clean.litl) $(figure program_bytes --count-runtimes clean.litl)" "$kept $kept"
    expect_status 1 litl_heap leaks --count-runtimes --fail-over $((kept - 1)) clean.litl
    expect_status 1 litl_heap check --count-runtimes --leaks $((kept - 1)) clean.litl
    expect_status 0 litl_heap --json clean.litl
    expect_in out '"finding_kind":"peak"'
    expect_in out "\"runtime_bytes\":$kept,"
    expect_status 0 litl_heap --json --count-runtimes clean.litl
    expect_in out '"finding_kind":"leak"'
    litl_heap report -o page.html clean.litl
    expect_in page.html "\"runtime_bytes\":$kept,"

    for how in --summary --snapshot=exit; do
        litl_record "$how" -o clean.litl -- ./app >/dev/null
        litl_record "$how" -o other.litl -- ./app leak >/dev/null
        expect_clean language clean.litl
        expect_leaky other.litl
        expect_blamed "${in_library[0]}" program_leaks "${in_library[@]:1}"
    done
    litl_record --sample 16 -o sampled.litl -- ./app >/dev/null
    litl_heap check --leaks 200 sampled.litl

    # Without any names, nothing is hidden; an archive has them all.
    litl_merge --symbolize -o named.litl leaky.litl
    kept=$(figure runtime_bytes leaky.litl)
    rm app
    expect_equal "$(figure runtime_bytes named.litl)" "$kept"
    expect_leaky named.litl
    expect_blamed "${in_library[0]}" program_leaks "${in_library[@]:1}"
}

test_a_cut_stack_hides_nothing() {
    need_built LIBDW
    compile -g -pthread -o app "$programs/library.c"
    litl_record -o whole.litl -- ./app leak >/dev/null
    litl_record --depth 1 -o cut.litl -- ./app leak >/dev/null
    [ "$(figure program_bytes cut.litl)" -gt "$(figure program_bytes whole.litl)" ]
    expect_leaky cut.litl
    expect_in out "count as the program's"
}

test_a_folder_named_after_a_runtime_hides_nothing() {
    need_built LIBDW
    mkdir -p mpi4py/lib
    compile -g -pthread -shared -fPIC -o mpi4py/lib/libapp.so "$programs/library.c"
    compile -o app "$PWD/mpi4py/lib/libapp.so"
    try_app language "${in_library[@]}"
}

test_the_library_of_cxx() {
    need_built LIBDW
    need_commands c++
    c++ -g -pthread -o app "$programs/streams.cpp"
    try_app language streams.cpp new string stream
}

test_the_library_of_fortran() {
    need_built LIBDW
    need_commands gfortran
    gfortran -g -o app "$programs/units.f90"
    try_app language units.f90 allocate
}

test_libgomp() {
    need_built LIBDW
    gcc -g -O2 -fopenmp -o app "$programs/team.c"
    OMP_WAIT_POLICY=passive try_app openmp team.c region omp_alloc other
    expect_equal "$(($(figure program_bytes leaky.litl) / 100))" 95
}

# It releases the pool that omp_alloc serves small blocks from.
test_libomp() {
    need_built LIBDW
    need_commands clang
    clang -g -O2 -fopenmp -o app "$programs/team.c"
    OMP_WAIT_POLICY=passive try_app openmp team.c region other
    expect_equal "$(figure program_bytes leaky.litl)" $((3 * 1000 + 2 * 777))
}

test_python() {
    need_built LIBDW
    litl_record -o clean.litl -- /usr/bin/python3 "$programs/script.py"
    litl_record -o leaky.litl -- /usr/bin/python3 "$programs/script.py" leak
    expect_clean language clean.litl
    expect_leaky leaky.litl
    expect_blamed script.py program_leaks malloc reference
}

# Arguments: the name of the traces, then litl_record's options and its command.
record_job() {
    launch -n 2 litl_record -o "$1.litl" "${@:2}" >/dev/null 2>&1
}

test_mpi4py() {
    need_built LIBDW MPI
    /usr/bin/python3 -c 'import mpi4py' || skip "mpi4py is not installed"
    record_job clean --mpi -- /usr/bin/python3 "$programs/script.py" mpi
    record_job leaky -- /usr/bin/python3 "$programs/script.py" mpi leak
    expect_clean mpi clean.r*.litl
    expect_leaky leaky.r*.litl
    expect_blamed script.py program_leaks malloc reference communicator datatype other?
}

test_open_mpi() {
    need_built LIBDW MPI
    mpicc.openmpi -g -o app "$programs/objects.c"
    record_job clean -- ./app 40
    expect_clean mpi clean.r*.litl
    expect_in verdict 'that runtimes keep'
    expect_in verdict 'window, file or request may pass unseen'
    record_job leaky --mpi -- ./app 2 communicator group datatype info op errhandler memory callback
    expect_leaky leaky.r*.litl
    expect_blamed objects.c program_leaks communicator group datatype info op errhandler memory callback
    expect_blamed objects.c mpi_objects communicator

    # MPI_Finalize releases these, so only the calls tell.
    record_job tidied --mpi -- ./app 2 window file request unawaited
    expect_leaky tidied.r*.litl
    expect_in out 'Passed: what the program leaks is 0 B'
    expect_in out 'Failed: the number of MPI objects never freed is 10,'
    expect_blamed objects.c mpi_objects window file request unawaited
    expect_status 1 litl_heap leaks --fail-over 0 tidied.r*.litl
    expect_in err '10 MPI objects are never freed'
    expect_status 0 litl_heap check --leaks 1K tidied.r*.litl
    expect_in out '10 MPI objects are never freed'
    expect_status 1 litl_heap check --baseline 'clean.r*.litl' --leaks +10% tidied.r*.litl
    expect_in out 'never freed is 10, over the limit of 0.'
    expect_in out 'the baseline may have forgotten these'
    litl_heap check --baseline 'tidied.r*.litl' --leaks +0 tidied.r*.litl
    printf 'leak:use_%s\n' memory file small_objects >rules
    litl_heap check --leaks 0 --suppressions rules tidied.r*.litl

    # One rank's calls say nothing of another's.
    record_job paused --mpi -- ./app 1 pause
    expect_clean mpi paused.r*.litl
    expect_in verdict 'since the trace lacks some MPI calls'
    expect_equal "$(grep -c 'number of MPI objects' verdict)" 0
    expect_clean mpi --rank 0 paused.r*.litl
    expect_in verdict 'Passed: the number of MPI objects never freed is 0'

    litl_heap leaks leaky.r*.litl >alone
    launch -n 2 litl_heap_mpi leaks leaky.r*.litl | diff alone -
    expect_status 1 litl_profile check --time MPI_Barrier=1ns --efficiency 100% leaky.r*.litl
    mv out alone
    expect_status 1 launch -n 2 litl_profile_mpi check --time MPI_Barrier=1ns --efficiency 100% leaky.r*.litl
    diff alone out
}

# Its ops and error handlers lie in pools, which it releases. UCX aborts at a forgotten window.
test_mpich() {
    need_built LIBDW
    use_mpich
    mpicc.mpich -g -o app "$programs/objects.c"
    record_job clean --mpi -- ./app 20
    expect_clean mpi clean.r*.litl
    expect_in verdict 'Passed: the number of MPI objects never freed is 0'
    expect_in verdict 'a forgotten MPI op, error handler'
    record_job leaky --mpi -- ./app 1 communicator group datatype info memory callback file request unawaited
    expect_leaky leaky.r*.litl
    expect_blamed objects.c program_leaks communicator group datatype info memory callback file other?
    expect_blamed objects.c mpi_objects communicator file request unawaited
}

# Arguments: the MPI, then options for the compiler.
try_fortran() {
    need_commands "mpif90.$1"
    "mpif90.$1" -g -o app "${@:2}" "$programs/objects.F90"
    record_job clean -- ./app
    record_job leaky -- ./app leak
    expect_clean mpi clean.r*.litl
    expect_leaky leaky.r*.litl
    expect_blamed objects.F90 program_leaks communicator datatype other?
}

test_open_mpi_from_fortran() {
    need_built LIBDW MPI
    try_fortran openmpi -DMODULE=mpi
}

test_mpich_from_fortran_2008() {
    need_built LIBDW
    use_mpich
    try_fortran mpich -DMODULE=mpi_f08 -DF08
}

run_tests
