# shellcheck shell=bash source=tests/mpi/common.sh
# The same sources on MPICH, and a library that meets the other MPI.
. "$LITL_SOURCE/tests/mpi/common.sh"

launch() {
    timeout -k 5 120 mpirun.mpich -launcher fork -iface lo "$@"
}

# Prints the words of a variable that configure has set in this folder.
configured() {
    sed -n "s/^$1 = //p" Makefile
}

# Compiles only what depends on MPI, with the flags that configure finds, and reuses the rest.
build_on_mpich() {
    local flags libraries
    "$LITL_SOURCE/configure" -q MPICC=mpicc.mpich CFLAGS=-O0 --with-mpi \
        --disable-dependency-tracking >/dev/null
    read -ra flags <<<"$(configured MPI_CFLAGS) -Wall -Werror -fvisibility=hidden -I."
    read -ra libraries <<<"$(configured MPI_LIBS) $(configured ZSTD_LIBS)"
    flags+=("-I$LITL_SOURCE/src" "-I$LITL_SOURCE/src/include")
    compile "${flags[@]}" -shared -fPIC -o liblitl-mpi.so "$LITL_SOURCE"/src/mpi/*.c \
        "$our_library/libfiles.a" "${our_flags[@]}" "${libraries[@]}"
    compile "${flags[@]}" -o litl_merge_mpi "$LITL_SOURCE/utils/litl_merge_mpi.c" \
        "$LITL_SOURCE/src/mpi/gather.c" "$our_library"/{libcommands.a,libcore.a} "${libraries[@]}"
    mpicc.mpich -o job "$here/programs/job.c" "$PWD/liblitl-mpi.so" "${our_flags[@]}"
}

test_a_build_on_mpich_measures_and_merges() {
    build_on_mpich
    expect_status 0 launch_on_nodes 3 ./job start init talk stop merge inside.litl 'run.r%r.litl' \
        finalize
    expect_equal "$(cat out err | xargs)" "Success Success Success"
    check_timeline inside.litl 30 0
    expect_aligned drift 30 0
    launch -n 2 ./litl_merge_mpi -o parallel.litl run.r*.litl
    expect_same_events all.litl parallel.litl

    compile -D_GNU_SOURCE -c "$here/programs/mark.c" "-I$LITL_SOURCE/src/include"
    mpif90.mpich -DF08 -o fortran "$here/programs/job.F90" mark.o "$PWD/liblitl-mpi.so" \
        "${our_flags[@]}"
    launch_on_nodes 3 litl_record -o run.litl -- ./fortran
    expect_aligned drift 0 3
}

test_a_library_for_open_mpi_warns_and_leaves_the_job_alone() {
    mpicc.mpich -DUNLINKED -o job "$here/programs/job.c" "${our_flags[@]}"
    # Through env, so that litl_record cannot tell.
    expect_status 0 launch -n 2 litl_record --mpi -o run.litl -- env ./job init talk finalize
    expect_times err "built for another MPI" 2
    expect_times err "aligned by the wall clock" 2
    expect_aligned none 20 0
}

test_litl_record_keeps_open_mpi_out_of_a_fortran_program_for_mpich() {
    compile -D_GNU_SOURCE -c "$here/programs/mark.c" "-I$LITL_SOURCE/src/include"
    mpif90.mpich -DMODULE -o job "$here/programs/job.F90" mark.o "${our_flags[@]}"
    expect_status 0 launch -n 2 litl_record --mpi --ranks 1 -o run.litl -- ./job
    expect_times err "built for another MPI" 2
    expect_aligned none 0 1
    litl_print --maps all.litl >maps
    expect_in maps libmpich.so
    expect_times maps libmpi.so 0

    # Behind another command it cannot tell, and the warning must not promise a sound run.
    launch -n 1 litl_record --mpi -o run.litl -- env ./job >out 2>&1 || true
    expect_in out "run without it"
}

run_tests
