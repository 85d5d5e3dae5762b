# shellcheck shell=bash source=tests/alloc/common.sh
# A traced program behaves as it does untraced, and its trace stays exact.
. "$LITL_SOURCE/tests/alloc/common.sh"

build_lifetime() {
    build early.so early.c -shared -fPIC
    build lifetime lifetime.cpp "$built/early.so"
}

test_records_before_main_and_in_every_kind_of_destructor() {
    build_lifetime
    for allocator in "" "$jemalloc" "$tcmalloc" "$mimalloc"; do
        LD_PRELOAD=$allocator record lifetime
        expect_equal "$allocator $(replay 8001 8009)" "$allocator started unknown=0 twice=0 made=12 inherited=0 left=0"
    done
}

test_the_first_allocation_may_come_from_inside_the_c_library() {
    build_lifetime
    build quiet private.c -DPRIVATE=calloc "$built/early.so"
    for first in malloc dlsym dlopen thread atexit atfork setenv fork; do
        echo "first: $first"
        FIRST=$first record quiet
        expect_equal "$(replay 8001 8002 | head -n 1)" "started unknown=0 twice=0 made=2 inherited=0 left=0"
    done
}

test_the_loader_searches_the_programs_runpath_and_origin() {
    mkdir -p bin lib
    build operators.so operators.cpp -shared -fPIC
    cp "$built/operators.so" lib/libfound.so
    # shellcheck disable=SC2016
    local path='$ORIGIN/../lib'
    for tags in enable disable; do
        build "host_$tags" host.c "-Wl,--$tags-new-dtags,-rpath,$path"
        cp "$built/host_$tags" bin/host
        record bin/host libfound.so forms
        expect_said
    done
    record bin/host "$path/libfound.so" forms
    expect_said
}

test_the_loader_does_not_search_beside_the_recorder() {
    # shellcheck disable=SC2016
    local name='$ORIGIN/liblitl-alloc.so'
    build host host.c
    expect_status 3 litl_record -o run.litl host "$name"
    mv out traced
    expect_status 3 host "$name"
    diff -u out traced
}

test_errno_is_left_alone() {
    build state state.cpp
    state errno
    record state errno
    record --sample=1K state errno
    LITL_BUFFER_SIZE=64K record --free-stacks state errno
}

test_a_pending_dlerror_survives_the_first_new() {
    build state state.cpp
    build state.so state.cpp -shared -fPIC
    build host host.c
    record state dlerror
    record host "$built/state.so" dlerror
    LD_PRELOAD=$jemalloc record state dlerror
}

test_the_program_gets_the_descriptors_that_it_would() {
    build state state.cpp
    record --sample=1M state numbers
    expect_equal "$(cat said)" "$(state numbers)"
}

test_no_descriptor_passes_to_an_untraced_program() {
    record --no-children sh -c 'ls /proc/self/fd; :'
    expect_equal "$(cat said)" "$(sh -c 'ls /proc/self/fd; :')"
}

test_the_program_may_close_and_reuse_every_descriptor() {
    build state state.cpp
    record state takeover
    expect_equal "$(replay 9001 9001)" "started unknown=0 twice=0 made=600000 inherited=0 left=0"
}

test_threads_trade_blocks_with_no_false_leak_and_no_address_live_twice() {
    build threads threads.c
    # With one arena and no cache, a freed address goes straight to another thread.
    export GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0
    export MALLOC_CONF=narenas:1,tcache:false
    for allocator in "" "$jemalloc" "$tcmalloc" "$mimalloc"; do
        LD_PRELOAD=$allocator record threads trade
        expect_equal "$allocator $(replay 1100 3147)" "$allocator started unknown=0 twice=0 made=400000 inherited=0 left=0"
    done
}

test_threads_move_mappings_with_no_page_mapped_twice() {
    build threads threads.c
    record --depth=0 threads mappings
    expect_equal "$(check mapped_pages)" "64000 0 0"
}

run_tests
