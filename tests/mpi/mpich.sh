# shellcheck shell=bash source=tests/mpi/common.sh
# One liblitl-mpi for programs of every MPI, however they reach it.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI MPI_MPICH

# Prints the words of a variable that configure has set in this folder.
configured() {
    sed -n "s/^$1 = //p" Makefile
}

test_what_is_preloaded_brings_no_mpi() {
    ldd "$our_library"/liblitl-mpi{,-openmpi,-mpich}.so >needed
    expect_times needed liblitl.so.0\ = 3
    expect_times needed libmpi 0
}

test_a_program_for_mpich_is_measured_and_merges() {
    use_mpich
    mpicc.mpich -o job "$here/programs/job.c" -llitl-mpi "${our_flags[@]}"
    expect_status 0 launch_on_nodes 3 ./job start init talk stop merge inside.litl 'run.r%r.litl' \
        finalize
    expect_equal "$(cat out err | xargs)" "Success Success Success"
    check_timeline inside.litl 30 0
    expect_aligned drift 30 0
}

test_fortran_for_mpich_is_measured_behind_a_script() {
    need_commands gfortran
    use_mpich
    compile -D_GNU_SOURCE -c "$here/programs/mark.c" "-I$LITL_SOURCE/src/include"
    mpif90.mpich -DF08 -o job "$here/programs/job.F90" mark.o "${our_flags[@]}"
    launch_on_nodes 2 litl_record --mpi -o run.litl -- sh -c ./job
    expect_aligned drift 0 2
    litl_print --maps all.litl >maps
    expect_in maps libmpich.so
    expect_times maps libmpi.so 0
}

# Arguments: the family.
expect_plugins_measured() {
    need_commands gfortran
    "mpicc.$1" -DUNLINKED -shared -fPIC -o job.so "$here/programs/job.c" "${our_flags[@]}"
    expect_status 0 launch_on_nodes 2 litl_record --mpi -o run.litl -- "$(program host)" ./job.so \
        init-thread talk finalize
    expect_equal "$(cat out err)" ""
    expect_aligned drift 20 0

    compile -D_GNU_SOURCE -fPIC -c "$here/programs/mark.c" "-I$LITL_SOURCE/src/include"
    "mpif90.$1" -DMODULE -shared -fPIC -o job.so "$here/programs/job.F90" mark.o "${our_flags[@]}"
    launch_on_nodes 2 litl_record --mpi -o run.litl -- "$(program host)" ./job.so
    expect_aligned drift 0 2
}

test_open_mpi_is_measured_when_loaded_locally() {
    expect_plugins_measured openmpi
}

test_mpich_is_measured_when_loaded_locally() {
    use_mpich
    expect_plugins_measured mpich
}

test_an_mpi_with_no_module_gets_its_call_unchanged() {
    echo 'int MPI_Init(void *, void *); int main(void) { return MPI_Init(0, 0); }' >main.c
    compile -shared -fPIC -o libstub.so "$here/programs/stub.c"
    compile -shared -fPIC -o main.so main.c "$PWD/libstub.so"
    LD_PRELOAD=$our_library/liblitl-mpi.so expect_status 42 "$(program host)" ./main.so
    expect_equal "$(cat err)" ""
    compile -shared -fPIC -DPROFILED -o libstub.so "$here/programs/stub.c"
    LD_PRELOAD=$our_library/liblitl-mpi.so expect_status 42 "$(program host)" ./main.so
    expect_times err "no module for the program's MPI" 1
}

# MPICH behind a header that hides its family stands in for an MPI of a third ABI. Only what depends
# on MPI is compiled, with the flags that configure finds.
test_configure_serves_any_other_mpi_that_it_is_given() {
    local flags libraries sources
    mkdir include
    printf '#include_next <mpi.h>\n#undef MPICH_NUMVERSION\n' >include/mpi.h
    printf '#!/bin/sh\nexec mpicc.mpich -I%s/include "$@"\n' "$PWD" >wrapper
    chmod +x wrapper
    "$LITL_SOURCE/configure" MPICC="$PWD/wrapper" MORE_MPICC=mpicc.openmpi CFLAGS=-O0 \
        --disable-dependency-tracking >said
    expect_in said "yes (other openmpi)"
    read -ra flags <<<"$(configured MPI_CFLAGS) -DMPI_IS_LINKED -Wall -Werror -fvisibility=hidden -I."
    read -ra libraries <<<"$(configured MPI_LIBS) $(configured ZSTD_LIBS)"
    flags+=("-I$LITL_SOURCE" "-I$LITL_SOURCE/src" "-I$LITL_SOURCE/src/include")
    mapfile -t sources < <(sed -n '/^mpi_\(gather\|module\|pmi\)_sources =/,/[^\\]$/p' Makefile |
        grep -o 'src/[a-z_/]*\.c' | sort -u)
    compile "${flags[@]}" -fPIC -fexceptions -c "${sources[@]/#/$LITL_SOURCE/}"
    compile -shared -o liblitl-mpi-other.so ./*.o "$our_library/libfiles.a" "${our_flags[@]}" \
        "${libraries[@]}"
    compile "${flags[@]}" -o litl_merge_mpi "$LITL_SOURCE/utils/litl_merge_mpi.c" calls.o gather*.o \
        "$our_library"/{libcommands.a,libcore.a} "${libraries[@]}"
    cp "$our_library/liblitl-mpi.so" .

    expect_status 0 launch -n 2 env "LD_PRELOAD=./liblitl-mpi.so" "LD_LIBRARY_PATH=$our_library" \
        "$(program unlinked)" start init talk finalize stop
    expect_times err "no module for the program's MPI" 2
    use_mpich
    launch -n 2 env "LD_PRELOAD=./liblitl-mpi.so" "LD_LIBRARY_PATH=$our_library" \
        "$(program unlinked_mpich)" start init talk finalize stop
    expect_aligned drift 20 0
    launch -n 2 ./litl_merge_mpi -o parallel.litl run.r*.litl
    expect_same_events all.litl parallel.litl
}

run_tests
