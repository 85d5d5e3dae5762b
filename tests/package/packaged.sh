# shellcheck shell=bash source=tests/lib.sh
# Uses the package that is installed under PREFIX, from a copy that recipes.sh puts beside its inputs.
# The cases named "alone" have only what the package depends on; the others also have a compiler and MPI.
here=$(cd "$(dirname "$0")" && pwd)
LITL_BUILD=$PREFIX/bin LITL_SOURCE=$here
. "$here/lib.sh"

examples=$PREFIX/share/doc/litl-ng/examples
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
# The ranks share memory, so none needs a network.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader

# Arguments: a kind of event, its name, and traces.
count_of() {
    litl_print --format=csv --name="$2" "${@:3}" | cut -d, -f5 | grep -cx "$1"
}

test_alone_a_program_built_for_litl_0_1_9_runs() {
    local library
    litl_record -o maps.litl cat /proc/self/maps >maps
    library=$(grep -om1 "$PREFIX/lib.*/liblitl.so.0" maps)
    [ "$PREFIX" = /usr ] || export LD_LIBRARY_PATH=${library%/*}
    "$here/old_writer" old.litl 1000 1 >said
    "$here/old_reader" old.litl events >found
    expect_equal "$(wc -l <said)" 1080
    diff said found
    # LiTL's own library would have written its own format.
    litl_print --summary old.litl >out
    expect_in out "finished, pid"
}

test_alone_stacks_have_names_and_none_of_the_recorders_frames() {
    local program
    for program in leak leak_debug_frame; do
        expect_status 0 litl_record --check-stacks -o run.litl "$here/$program"
        litl_heap leaks run.litl >out
        expect_in out "Never freed: 4,096,000 bytes in 1,000 blocks, from 1 stack"
        expect_in out "read_request at leak.c:13"
        litl_convert -o run.folded run.litl
        grep -qx '_start;.*;main;serve;read_request 4096000' run.folded || fail "$program: $(cat run.folded)"
    done
}

test_alone_the_libraries_that_are_loaded_at_need_are_there() {
    LITL_COMPRESS=zstd expect_status 0 litl_record -o run.litl "$here/leak"
    expect_equal "$(<err)" ""
    expect_equal "$(count_of alloc malloc run.litl)" 10000
    LD_DEBUG=files LITL_COMPRESS=zstd litl_record -o run.litl "$here/leak" 2>loaded
    grep -q "calling init: \(/usr\)\?${PREFIX#/usr}/lib/.*libzstd" loaded
    grep -q "calling init: \(/usr\)\?${PREFIX#/usr}/lib/.*libhwloc" loaded
    litl_print --topology=xml run.litl >out
    expect_in out '<object type="PU"'
    litl_heap bitmap -o run.png run.litl
    expect_equal "$(head -c 4 run.png | tail -c 3)" PNG
}

test_alone_a_traced_program_is_given_no_library_of_a_third_party() {
    litl_record --mpi -o run.litl cat /proc/self/maps >maps
    expect_in maps liblitl-alloc.so
    expect_equal "$(grep -E '/lib(zstd|z|dw|elf|mpi)[.-]' maps)" ""
}

test_alone_input_and_output_are_traced() {
    litl_record --trace io -o run.litl dd if=/dev/zero of=zeros bs=1000 count=77 status=none
    expect_equal "$(count_of begin write run.litl)" 77
    expect_equal "$(stat -c %s zeros)" 77000
}

test_with_tools_the_demo_finds_the_slow_rank_and_the_leak() {
    "$examples/demo.sh" >shown
    expect_in shown "lost events      0"
    test -s solver.html -a -s both.pftrace
    expect_in heat.html 'from save_history at heat.c'
    expect_equal "$(count_of begin MPI_Sendrecv heat.r*.litl)" $((4 * 12 * 2))
    expect_equal "$(count_of begin MPI_Allreduce heat.r2.litl)" 12
    litl_profile heat.r*.litl >out
    expect_in out "rank 2"
    litl_profile flat heat.r2.litl >out
    expect_in out MPI_Allreduce

    litl_merge -o serial.litl heat.r*.litl
    mpirun -n 1 litl_merge_mpi -o parallel.litl heat.r*.litl
    expect_equal "$(count_of begin MPI_Sendrecv parallel.litl)" 96
}

test_with_tools_pkg_config_gives_the_flags_for_both_libraries() {
    local flags
    expect_equal "$(pkg-config --modversion litl litl-mpi | xargs)" "$(<"$here/version") $(<"$here/version")"
    expect_equal "$(realpath "$(pkg-config --variable=prefix litl)")" "$PREFIX"
    for flags in "$(pkg-config --cflags --libs litl)" \
        "$(pkg-config --static --cflags --libs litl | sed 's/-llitl/-l:liblitl.a/')"; do
        # shellcheck disable=SC2086
        cc "$examples/hello.c" $flags -pthread
        ./a.out
        expect_equal "$(litl_print --format=csv --name=residual hello.litl | cut -d, -f11 | xargs)" \
            "fields value=1.0 value=0.5"
        rm hello.litl
    done
}

test_with_tools_threads_are_traced() {
    cc -g -pthread "$examples/lock.c" -o lock
    litl_record --trace pthread,cpu -o run.litl ./lock
    litl_profile flat run.litl >out
    expect_in out pthread_mutex_timedlock
}

test_with_tools_python_records_and_reads() {
    python3 "$here/installed.py" >out
    grep -qx "$PREFIX/lib.* solve 1" out || fail "$(cat out)"
    printf 'import ctypes\ndef hold():\n    ctypes.CDLL(None).malloc(7654321)\nhold()\n' >script.py
    litl_record -o run.litl python3 script.py
    litl_heap leaks run.litl >out
    expect_in out "hold at script.py:3"
}

# Only Debian's packages serve two MPIs and OTF2.
if [ "$PREFIX" = /usr ]; then
    test_with_tools_mpich_is_traced_and_exported() {
        mpicc.mpich -O2 "$examples/heat.c" -o heat
        mpirun.mpich -n 2 litl_record --mpi -o run.litl ./heat
        expect_equal "$(count_of begin MPI_Sendrecv run.r*.litl)" $((2 * 12 * 2))
        litl_convert -o run.otf2 run.r*.litl
        test -s run.otf2
    }

    test_alone_the_packages_of_litl_0_1_9_are_replaced() {
        # shellcheck disable=SC2016
        dpkg-query -W -f '${db:Status-Status} ${Package}\n' '*litl*' | grep ^installed >out
        expect_equal "$(xargs <out)" "installed liblitl-ng0 installed litl-ng"
        test ! -e /usr/bin/mpirun -a ! -e /usr/bin/cc
    }
fi

run_tests
