# shellcheck shell=bash source=tests/alloc/common.sh
# Code that the loader runs or binds out of the hooks' usual reach, and programs that start late.
. "$LITL_SOURCE/tests/alloc/common.sh"

# Arguments: a kind, a heap, and a size or nothing.
count_events() {
    litl_print --format=csv run.litl | awk -F, -v kind="$1" -v heap="$2" -v size="${3:-}" \
        '$5 == kind && $7 == heap && (size == "" || $9 == size)' | wc -l
}

test_sees_a_library_that_binds_deeply() {
    echo '#include <stdlib.h>
          void run(void) { for (int i = 0; i < 100; i++) free(malloc(4321)); }' >plugin.c
    echo '#include <dlfcn.h>
          int main(void) { ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "run"))(); }' >host.c
    gcc -fno-builtin -shared -fPIC -o plugin.so plugin.c
    gcc -D_GNU_SOURCE -o host host.c
    record ./host
    expect_equal "$(count_events alloc malloc 4321)" 100
    (($(count_events free malloc) >= 100))
}

test_sees_a_mapping_made_by_a_librarys_constructor() {
    echo '#include <sys/mman.h>
          __attribute__((constructor)) static void map(void) { mmap(0, 77777, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }' >library.c
    echo 'int main(void) { return 0; }' >host.c
    gcc -shared -fPIC -o library.so library.c
    gcc -o host host.c -Wl,--no-as-needed ./library.so
    record ./host
    expect_equal "$(count_events alloc mmap 77777)" 1
}

test_a_program_that_starts_after_a_resume_is_recorded() {
    echo '#include <stdlib.h>
          int main(int count, char **words) { return !malloc(atoi(words[1])); }' >take.c
    gcc -fno-builtin -o take take.c
    # shellcheck disable=SC2016
    record --paused sh -c './take 7001; kill -USR2 $$; ./take 7002; kill -USR2 $$; ./take 7003'
    expect_equal "$(for size in 7001 7002 7003; do count_events alloc malloc $size; done | xargs)" "0 1 0"
    # The shell pauses twice, and two of its children start that way.
    expect_equal "$(count_events event recording_resumed) $(count_events event recording_paused)" "1 4"
}

test_leaving_by_underscore_exit_is_a_finish() {
    echo '#include <unistd.h>
          int main(void) { _exit(0); }' >leave.c
    gcc -o leave leave.c
    record ./leave
    expect_status 0 litl_print --summary run.litl
    expect_in out "run.litl: finished"
}

test_a_program_with_copies_of_the_loaders_variables_is_recorded() {
    echo '#include <link.h>
          #include <stdlib.h>
          extern void *__libc_stack_end;
          int main(void) { return !__libc_stack_end || !_r_debug.r_map || !malloc(4321); }' >copies.c
    gcc -fno-builtin -fno-pie -no-pie -o copies copies.c
    record ./copies
    expect_equal "$(count_events alloc malloc 4321)" 1
}

test_a_missing_interpreter_costs_no_earlier_trace() {
    record true
    cp run.litl before
    echo '#!/nonexistent' >script
    chmod +x script
    expect_status 1 litl_record -o run.litl ./script
    cmp run.litl before
}

run_tests
