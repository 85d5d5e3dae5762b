# shellcheck shell=bash source=tests/hooks/common.sh
# Each way to allocate or map is recorded, or else makes the trace incomplete.
. "$LITL_SOURCE/tests/hooks/common.sh"

expect_ranges() {
    build_own ranges ranges.c
    record ranges "$1"
    expect_said_of mmap
}

test_a_fixed_mapping_frees_exactly_what_it_replaces() {
    expect_ranges fixed
}

test_segments_are_attached_replaced_and_detached() {
    expect_ranges segments
    expect_equal "$(check mapping_types)" "shm anonymous shm"
}

test_mapping_through_syscall() {
    expect_ranges system-calls
}

test_fixed_mappings_of_several_threads_add_up() {
    build_own ranges ranges.c
    record ranges threads
    expect_equal "$(litl_print --format=csv --name=mmap run.litl |
        awk -F, '$5 == "alloc" { sum += $9 } $5 == "free" { sum -= $9; n++ } END { print n, sum }')" "6000 0"
}

test_any_number_of_mappings_before_the_trace_starts() {
    build_own ranges ranges.c
    record ranges early
    expect_equal "$(story mmap 65536 3 | xargs -n1 | sort | uniq -c | xargs)" "300 +3 100 -3"
}

expect_both_blocks() {
    record "$@"
    expect_equal "$(story malloc 1 6001 6007 6011)" "+6001 -6001 +6007 ~6011 -6011"
    litl_print --format=jsonl --stacks --name=malloc run.litl | grep '"size": *6001' >first
    expect_equal "$(python3 -c 'import json; print(json.load(open("first"))["stack"][0]["function"])')" run
}

# Arguments: a macro of interfaces.c, and flags.
as_program_and_as_plugin() {
    build_own loader loader.c
    build_own "$1" interfaces.c "-D$1" "${@:2}"
    build_own "$1.got" interfaces.c "-D$1" -fno-plt "${@:2}"
    build_own "$1.so" interfaces.c "-D$1" -shared -fPIC "${@:2}"
    expect_both_blocks "$1"
    expect_both_blocks "$1.got"
    LD_PRELOAD=${allocator:-} expect_both_blocks loader lazy "$built/$1.so"
}

test_allocators_own_functions() {
    allocator=$jemalloc as_program_and_as_plugin JEMALLOC "-l:$jemalloc"
    allocator=$tcmalloc as_program_and_as_plugin TCMALLOC "-l:$tcmalloc"
    as_program_and_as_plugin MIMALLOC "-l:$mimalloc"
}

test_a_function_that_frees_in_bulk_makes_the_trace_incomplete() {
    build_own bulk interfaces.c -DMIMALLOC_IN_BULK "-l:$mimalloc"
    expect_incomplete "bulk has calls that cannot be hooked, to mi_heap_destroy" bulk
}

test_a_function_that_only_has_an_allocators_prefix_is_left_alone() {
    echo 'long tc_free(long a) { return a + 1; }' >library.c
    echo '#include <stdlib.h>
          long tc_free(long);
          int main(void) { long block = (long)malloc(6001); return tc_free(block) != block + 1; }' >host.c
    gcc -shared -fPIC -o library.so library.c
    gcc -o host host.c ./library.so
    record ./host
    expect_equal "$(story malloc 1 6001)" +6001
}

test_glibcs_other_names() {
    as_program_and_as_plugin GLIBC
    as_program_and_as_plugin BY_NAME
    build_own cfree interfaces.c \
        "-DCFREE=\"$(objdump -T "$(gcc -print-file-name=libc.so.6)" | sed -n 's/.*\(GLIBC_[0-9.]*\).* cfree$/\1/p')\""
    expect_both_blocks cfree
}

# Few C libraries have them yet, and those call free or its other name.
test_c23s_sized_frees() {
    echo 'void free(void *), __libc_free(void *);
          void free_sized(void *block) { free(block); }
          void free_aligned_sized(void *block) { __libc_free(block); }' >c23.c
    gcc -w -shared -fPIC -o c23.so c23.c
    as_program_and_as_plugin C23 "$PWD/c23.so"
}

test_libraries_that_bind_deeply_over_any_allocator() {
    build_own loader loader.c
    build_own plain.so interfaces.c -shared -fPIC
    for way in deep deep-now; do
        for allocator in "" "$jemalloc"; do
            LD_PRELOAD=$allocator expect_both_blocks loader $way "$built/plain.so"
        done
    done
}

test_a_deep_librarys_dependency_keeps_the_allocator_that_the_library_brings() {
    echo '#include <stdlib.h>
          void *take(void) { return malloc(6001); }' >dependency.c
    echo '#include <stdlib.h>
          void *take(void); _Bool mi_is_in_heap_region(void *);
          int run(void) { void *block = take(); int is_in = mi_is_in_heap_region(block); free(block); return !is_in; }' >plugin.c
    gcc -w -shared -fPIC -o dependency.so dependency.c
    gcc -w -shared -fPIC -o plugin.so plugin.c "$PWD/dependency.so" "-l:$mimalloc"
    build_own loader loader.c
    loader deep ./plugin.so
    record loader deep ./plugin.so
    expect_equal "$(story malloc 1 6001)" "+6001 -6001"
}

test_a_deep_library_is_seen_from_its_constructor_and_when_loaded_again() {
    echo '#include <stdlib.h>
          #include <sys/mman.h>
          __attribute__((constructor)) static void start(void) { free(malloc(6001)); }
          int run(void) { return munmap(mmap(0, 3 << 16, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 3 << 16); }' >plugin.c
    gcc -fno-builtin -shared -fPIC -o plugin.so plugin.c
    build_own loader loader.c
    record loader deep ./plugin.so ./plugin.so
    expect_equal "$(story malloc 1 6001) $(story mmap 65536 3)" "+6001 -6001 +6001 -6001 +3 -3 +3 -3"
}

test_a_plugin_keeps_its_own_operators_which_outlast_it_for_the_runtime() {
    build replaced.so replaced.cpp -shared -fPIC
    build_own loader loader.c
    for way in lazy now deep-now; do
        record loader $way "$built/replaced.so"
        expect_said
    done
    echo '#include <cstdlib>
          void *operator new(size_t size) { return malloc(size); }
          extern "C" int run() { return !new char[6001]; }' >first.cpp
    echo 'extern "C" int run() { return !new char[6007]; }' >second.cpp
    g++ -shared -fPIC -o first.so first.cpp
    g++ -shared -fPIC -o second.so second.cpp
    record loader lazy ./first.so ./second.so
    expect_equal "$(story malloc 1 6001 6007)" "+6001 +6007"
}

test_a_plugin_without_start_files_makes_the_trace_incomplete_if_it_needs_binding() {
    build_own loader loader.c
    build_own bare.so interfaces.c -DGLIBC -shared -fPIC -nostartfiles
    expect_incomplete "bare.so has calls that cannot be hooked, to __libc_[a-z]*" \
        loader lazy "$built/bare.so"
}

test_another_namespace_makes_the_trace_incomplete() {
    build_own loader loader.c
    build_own plain.so interfaces.c -shared -fPIC
    expect_incomplete "plain.so is loaded apart from the hooks, by dlmopen" loader apart "$built/plain.so"
}

test_a_mapping_function_from_dlsym_makes_the_trace_incomplete() {
    echo '#include <dlfcn.h>
          int main(void) { return !((int (*)(void *, long))dlsym(RTLD_DEFAULT, "munmap"))(0, 0); }' >host.c
    gcc -D_GNU_SOURCE -o host host.c
    expect_incomplete "host gets its mapping functions from dlsym" ./host
}

test_a_programs_own_malloc_makes_the_trace_incomplete_and_still_serves_new() {
    echo '#include <cstdlib>
          #include <dlfcn.h>
          alignas(16) static char pool[1 << 20];
          static size_t used;
          extern "C" void *malloc(size_t size) noexcept { return pool + (used += (size | 15) + 1) - (size | 15) - 1; }
          extern "C" void *realloc(void *, size_t size) noexcept { return malloc(size); }
          extern "C" void free(void *) noexcept {}
          static bool is_own(void *block) { return size_t((char *)block - pool) < sizeof pool; }
          int main(int count, char **) {
              if (count > 5) LOOK_UP;
              return !is_own(new char) || !is_own(reallocarray(malloc(1), 2, 3)); }' >own.cpp
    for use in 'abort()' 'dlsym(0, "")'; do
        g++ -fno-builtin "-DLOOK_UP=$use" -o own own.cpp
        expect_incomplete "own has its own malloc" ./own
    done
}

test_mapping_through_a_syscall_that_dlsym_found() {
    build_own asker asker.c -ldl
    record asker syscall
    expect_equal "$(story mmap 65536 77)" +77
}

test_dlvsym_finds_the_c_librarys_munmap() {
    build_own asker asker.c -ldl
    expect_status 0 litl_record -o run.litl asker dlvsym \
        "$(objdump -T "$preload" | sed -n 's/.*(\(GLIBC_[0-9.]*\)) *munmap$/\1/p')"
    expect_in out /libc.so
}

test_glibcs_checking_allocator_still_checks() {
    build_own asker asker.c -ldl
    ulimit -c 0
    MALLOC_CHECK_=3 LD_PRELOAD=libc_malloc_debug.so.0 expect_status 134 litl_record -o run.litl asker overrun
    expect_in err "free(): invalid pointer"
    expect_equal "$(count_of 10 2>err)" 1
}

run_tests
