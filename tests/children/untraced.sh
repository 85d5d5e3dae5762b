# shellcheck shell=bash source=tests/children/common.sh
# A child that cannot be traced, or cannot write, makes the trace say so. Nothing else does.
. "$LITL_SOURCE/tests/children/common.sh"

build_static() {
    build parent parent.c
    build static parent.c -static
}

test_each_way_to_start_a_static_program_is_noticed() {
    local way
    build_static
    for way in "${ways[@]}"; do
        CHILD_PROGRAM=$built/static record_for 0 parent "$way"
        expect_equal "$way $(unseen)" "$way 1 $built/static: it is statically linked"
        expect_in err "could not trace $built/static"
    done
}

test_a_static_interpreter_and_a_program_on_the_path_are_named() {
    build_static
    printf '#! %s generations\n' "$built/static" >script
    chmod +x script
    record_for 0 sh -c './script; ./script; env static generations'
    expect_equal "$(unseen)" "1 $built/static: it is statically linked"
    record_for 0 env static generations
    expect_equal "$(unseen)" "1 $built/static: it is statically linked"
}

test_the_children_of_a_static_program_are_traced_and_do_not_hide_it() {
    build_static
    build_own ender -static
    record_for 0 env ender exec parent generations
    expect_equal "$(count_of 6004) $(unseen)" "1 1 $built/ender: it is statically linked"
}

test_a_failed_exec_marks_nothing() {
    build_static
    cp "$built/static" forbidden
    cp "$built/static" busy
    chmod -x forbidden
    record sh -c 'exec 2>/dev/null 3>>busy; ./missing; ./forbidden; ./busy; env ./busy; ./; :'
    expect_equal "$(unseen)" ""
}

test_children_that_are_left_out_are_no_gap() {
    local way
    build_static
    for way in execv vfork posix_spawn system popen; do
        CHILD_PROGRAM=$built/static record --no-children parent "$way"
        expect_equal "$way $(unseen)" "$way "
    done
    record env LITL_CHILDREN=off sh -c 'parent generations; :'
    expect_equal "$(unseen)" ""
    record_for 0 --no-children env static generations
    expect_equal "$(unseen)" "1 $built/static: it is statically linked"
}

test_a_child_that_is_killed_as_it_starts_is_no_gap() {
    echo 'int kill(int, int), getpid(void); static void *pick(void) { kill(getpid(), 15); return 0; }
        __attribute__((ifunc("pick"))) void early(void); int main(void) { early(); }' | $CC -xc -Wl,-z,now -o early -
    record sh -c 'exec 2>/dev/null; ./early; [ $? = 143 ]'
    expect_equal "$(unseen)" ""
}

test_the_command_of_another_litl_record_is_named() {
    record_for 0 litl_record -o inner.litl /bin/true
    expect_equal "$(unseen), $(unseen_in inner.litl)" "1 /bin/true: it is recorded by another litl_record, "
}

test_a_program_that_its_loader_cannot_start_is_noticed() {
    echo 'int needed;' | $CC -xc -shared -fPIC -o libneeded.so -
    build broken parent.c -L. -lneeded
    record_for 0 sh -c 'broken; :'
    expect_equal "$(unseen)" "1 $built/broken: it did not load liblitl-alloc.so"
}

test_a_program_for_another_c_library_runs_without_our_libraries() {
    # Our own loader stands in for musl's.
    ln -s "$(loader)" ld-musl-any.so.1
    build other ../../children/programs/ender.c "-Wl,--dynamic-linker=$PWD/ld-musl-any.so.1"
    LD_PRELOAD=libm.so.6 record_for 0 env other exec printenv LD_PRELOAD
    expect_equal "$(cat out)" libm.so.6
    expect_equal "$(unseen)" "1 $built/other: it is for another C library than this litl-ng"
}

test_a_setuid_child_is_noticed() {
    local program=/bin/su
    if is_root; then
        program=$PWD/setuid
        install -o 65534 -m 4755 /bin/true "$program"
    fi
    record_for 0 sh -c "$program --version; :"
    expect_equal "$(unseen)" "1 $program: it is setuid, setgid or has capabilities"
}

test_an_environment_too_long_to_restore_is_noticed() {
    record_for 0 bash -c 'exec env -i V{1..17000}=1 /bin/true'
    expect_equal "$(unseen)" "1 /bin/true: it has no room in its environment for the recorder's variables"
}

test_arguments_that_fit_only_without_our_variables_still_run() {
    local script='
import os
def runs(size):
    if not os.fork():
        try:
            os.execve("/bin/true", ["true", "x" * (size // 2), "x" * (size - size // 2)], {})
        finally:
            os._exit(1)
    return not os.wait()[1]
size = 0
for bit in range(17, -1, -1):
    size += runs(size + (1 << bit)) << bit
print(size)'
    ulimit -s 512
    record_for 0 /usr/bin/python3 -c "$script"
    expect_equal "$(cat out)" "$(/usr/bin/python3 -c "$script")"
    expect_equal "$(unseen)" "1 /bin/true: it has no room in its environment for the recorder's variables"
}

# Arguments: those of the worker, and the reason.
expect_unwritten() {
    record_for 0 "$built/worker" "$1" "$2"
    expect_equal "$1 $2 $(count_of 8001) $(unseen)" "$1 $2 0 2 $built/worker: $3"
}

test_a_child_that_meets_a_limit_is_noticed() {
    build_own worker
    expect_unwritten descriptors stay "Too many open files"
    expect_unwritten descriptors fork "Too many open files"
    # Its warning would be a write past the limit too.
    litl_record -o run.litl "$built/worker" size exec 2>&1 | cat >err
    expect_equal "$(unseen)" "2 $built/worker: File too large"
}

test_a_child_that_gives_up_root_is_traced_and_its_children_are_noticed() {
    local loss
    build_own worker
    if ! is_root; then
        record_for 1 worker setuid stay
        expect_in err "lose(argv[1]) does not hold"
        return
    fi
    for loss in setuid seteuid setreuid setresuid chroot; do
        record_for 0 worker "$loss" stay
        expect_equal "$loss $(count_of 8001) $(unseen)" "$loss 1 "
    done
    expect_unwritten setuid fork "Permission denied"
    expect_unwritten chroot fork "No such file or directory"
    chmod 755 "$built"
    record_for 0 "$built/worker" setuid exec
    [[ $(unseen) == ?" $built/worker: "* ]] || fail "$(unseen)"
    expect_equal "$(grep -c "cannot be preloaded" err)" 0
}

test_the_journal_is_read_when_litl_record_is_killed_too() {
    build_static
    # shellcheck disable=SC2016
    record_for 137 sh -c 'static generations; kill -KILL $PPID'
    expect_equal "$(unseen)" "1 $built/static: it is statically linked"
    litl_merge -o merged.litl run.litl
    expect_equal "$(unseen_in merged.litl)" "1 $built/static: it is statically linked"
}

test_without_litl_record_the_parents_trace_says_it() {
    local way file
    build_static
    for way in execv vfork posix_spawn system; do
        rm -f ./*.litl*
        CHILD_PROGRAM=$built/static LITL_OUTPUT=run.litl LD_PRELOAD=$preload parent "$way" 2>err
        expect_equal "$way $(for file in *.litl; do unseen_in "$file"; done)" \
            "$way 1 $built/static: it is statically linked"
    done
}

test_another_librarys_wrapper_of_exec_hears_it_and_marks_nothing() {
    build parent parent.c
    build_own wrapper -shared -fPIC
    LD_PRELOAD=$built/wrapper record parent execv
    expect_equal "$(cat said) $(count_of 5002) $(unseen)" "heard 1 "
}

test_a_shell_that_wordexp_starts_is_traced_or_missed_openly() {
    build_own expander
    record_for 0 expander
    expect_equal "$(unseen)" ""
    record_for 0 expander drop
    unseen >gaps
    expect_in gaps "1 /bin/sh: "
}

run_tests
