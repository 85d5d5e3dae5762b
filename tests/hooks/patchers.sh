# shellcheck shell=bash source=tests/hooks/common.sh
# Other libraries' hooks hear what they do untraced, and we see each call once. Each program checks
# the first itself, and runs untraced too, to show that it asks for no more than is usual.
. "$LITL_SOURCE/tests/hooks/common.sh"

export UCX_TLS=self UCX_LOG_LEVEL=error

# Arguments: what else is mapped, then a program that uses listen.h.
expect_heard_and_seen() {
    "${@:2}"
    record "${@:2}"
    expect_equal "$(story mmap 65536 101 102 103 107 113)" "+101 -101 +103 ~102 -102 +107 -107$1"
    expect_equal "$(story malloc 65536 1109)" "+1109 -1109"
    litl_print --format=csv --name=mmap run*.litl >mapped
    ! awk -F, '$9 >= 1109 * 65536 && $9 < 1110 * 65536' mapped | grep . ||
        fail "the allocator's mapping passes for the program's"
}

expect_ucx_works() {
    build_own ucx ucx.c -lucm -lucs
    build_own ucx_now ucx.c -lucm -lucs -Wl,-z,now -fno-plt
    for program in ucx ucx_now; do
        expect_heard_and_seen "" "$program" libm.so.6
        expect_equal "$(story malloc 1 5003 5009)" "+5003 ~5009 -5009"
    done
}

test_ucx_rewriting_code() {
    UCX_MEM_MMAP_HOOK_MODE=bistro expect_ucx_works
}

test_ucx_rewriting_gots_and_replacing_malloc() {
    UCX_MEM_MMAP_HOOK_MODE=reloc UCX_MEM_MALLOC_RELOC=yes expect_ucx_works
}

test_ucx_over_jemalloc() {
    build_own ucx ucx.c -lucm -lucs
    MALLOC_CONF=retain:false,dirty_decay_ms:0 LD_PRELOAD=$jemalloc expect_heard_and_seen "" ucx
}

test_mpich_over_ucx() {
    need_commands mpicc.mpich
    CC=mpicc.mpich build_own mpich ucx.c -DWITH_MPI -lucm -lucs
    for mode in bistro reloc; do
        UCX_MEM_MMAP_HOOK_MODE=$mode expect_heard_and_seen "" mpich
    done
}

test_open_mpi() {
    need_commands mpicc.openmpi
    CC=mpicc.openmpi build_own open_mpi open_mpi.c -lopen-pal
    OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self \
        expect_heard_and_seen "" open_mpi
}

test_rewriting_the_code_that_dlsym_finds() {
    build_own patcher patcher.c -Wl,-z,now
    for way in next default handle; do
        expect_heard_and_seen "" patcher code $way
    done
}

test_rewriting_a_got_and_putting_it_back() {
    build_own patcher patcher.c -Wl,-z,now
    build_own lazy_patcher patcher.c -Wl,-z,lazy
    for way in next default handle slot; do
        expect_heard_and_seen " +113 -113" patcher got $way
    done
    expect_heard_and_seen " +113 -113" lazy_patcher got next
}

test_an_unannounced_rewrite_makes_the_trace_incomplete_if_it_can_bypass_us() {
    build_own patcher patcher.c -Wl,-z,now
    expect_heard_and_seen "" patcher unannounced slot
    expect_incomplete "patcher has taken over the calls of munmap" patcher unannounced next
}

# Arguments: a function, and flags for wrapper.c.
expect_wrapped() {
    local name="wrap_$1${2:-}.so" order
    build_own wrapped wrapped.cpp
    build_own "$name" wrapper.c -shared -fPIC "-DNAME=$1" "${@:2}"
    LD_PRELOAD=$built/$name wrapped >untraced
    expect_in untraced wrapped
    for order in "$preload:$built/$name" "$built/$name:$preload"; do
        echo "$order"
        rm -f run*.litl
        LITL_OUTPUT=run.litl LD_PRELOAD=$order wrapped >traced 2>err
        diff untraced traced
        diff /dev/null err
        expect_equal "$(story malloc 1 7001 7003 7013 7018 7019 7027)" \
            "+7001 ~7003 ~7013 +7019 +7027 ~7018 -7013 -7018 -7027"
        expect_equal "$(story mmap 1 $((102 << 16)) $((103 << 16)) $((107 << 16)) 7039)" \
            "+6750208 ~6684672 -6684672 +7012352 -7012352 +7039"
    done
}

test_wrappers_of_the_malloc_family() {
    for name in malloc calloc realloc reallocarray free _Znwm; do
        expect_wrapped $name
    done
    expect_wrapped malloc -DEAGER
    expect_wrapped malloc -DREAL=__libc_malloc
    expect_wrapped free -DREAL=__libc_free
}

test_wrappers_of_mapping_functions_and_exit() {
    for name in mmap munmap mremap shmdt sbrk _exit; do
        expect_wrapped $name
    done
    expect_wrapped munmap -DEAGER
}

run_tests
