# shellcheck shell=bash source=tests/core/common.sh
# The installed headers, from C and C++, with probes compiled in and out.
. "$LITL_SOURCE/tests/core/common.sh"

strict=(-Wall -Wextra -Wpedantic -Wshadow -Werror)
languages=("gcc -xc -std=c99 -O0" "clang -xc -std=c11 -O2" "g++ -xc++ -std=c++11 -O2"
    "clang++ -xc++ -std=c++20 -O0")

# Arguments: one of the languages, then the compiler's.
compile_as() {
    CC=$1 compile "${strict[@]}" "${@:2}"
}

test_each_header_stands_alone() {
    local language mpi
    read -ra mpi <<<"$(pkg-config --cflags-only-I ompi-c | sed 's/-I/-isystem /g') -DOMPI_SKIP_MPICXX"
    for language in "${languages[@]}"; do
        for header in "$LITL_SOURCE"/src/include/*.h; do
            printf '#include "%s"\nextern int not_empty;\n' "$header" >"$(basename "$header").c"
        done
        compile_as "$language" "${mpi[@]}" -fsyntax-only ./*.h.c
    done
}

test_every_macro_works_in_each_language() {
    local language
    for language in "${languages[@]}"; do
        compile_as "$language" "$core/programs/every_probe.c" "${our_flags[@]}"
        ./a.out >out
        { seq 55 && echo "evaluated 65, recorded"; } | expect_text out
        columns 5,7,11 named.litl >out
        expect_text out <<'END'
begin,record_named,i=58 u=59
begin,span,
event,event,"d=60.0 p=0x3d s=""text"""
end,span,
counter,counter,value=63
end,record_named,
alloc,heap,"type=""byte"" pointer_free=true"
END
    done
}

print_every_probe() {
    local trace
    compile_as "$1" "${@:2}" "$core/programs/every_probe.c" "${our_flags[@]}"
    ./a.out
    for trace in named coded fxt; do
        columns 5-7,11 $trace.litl
    done
}

test_flags_change_no_event() {
    local flags language=0 x86=
    [ "$(uname -m)" != x86_64 ] || x86='-masm=intel -mno-red-zone -fcf-protection'
    print_every_probe gcc >plain
    expect_in plain 'value=63'
    for flags in "$x86 -fpack-struct -fshort-enums" "$x86 -fpack-struct -flto -fPIC -fno-plt" \
        "$x86 -Os -fpack-struct=2 -funsigned-char -ffast-math" "$x86 -fshort-enums -Wconversion"; do
        # shellcheck disable=SC2086
        print_every_probe "${languages[language++]}" $flags | expect_text plain
    done
}

test_flags_change_no_layout() {
    local compiler flag
    cat >layout.c <<'END'
#include <fut.h>
#include <litl.h>
#include <litl_reader.h>
#define AT(type, member) printf("%zu\n", offsetof(type, member))
int main(void)
{
    printf("%zu %zu %zu\n", sizeof(litl_field_t), sizeof(litl_kind_t), sizeof(litl_severity_t));
    AT(litl_process_info_t, clock_error), AT(litl_event_t, stack), AT(litl_frame_t, is_cut);
    AT(litl_read_trace_t, processes), AT(litl_read_process_t, is_initialized);
    AT(litl_write_trace_t, nb_threads), AT(litl_write_trace_t, allow_tid_recording);
    return 0;
}
END
    gcc layout.c "${our_flags[@]}"
    ./a.out >plain
    for compiler in gcc clang; do
        for flag in -fshort-enums -fpack-struct -fpack-struct=2; do
            compile_as $compiler $flag layout.c "${our_flags[@]}"
            ./a.out | expect_text plain
        done
    done
}

test_the_hooks_of_instrumented_functions_can_have_probes() {
    cat >hooked.c <<'END'
#include <litl.h>
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site)
{
    LITL_EVENT("enter", LITL_INT("same", function == site));
}
static void work(void) {}
int main(void)
{
    litl_start("hooked.litl");
    work();
    return litl_stop();
}
END
    gcc -finstrument-functions hooked.c "${our_flags[@]}"
    ./a.out
    expect_equal "$(columns 7,11 hooked.litl)" enter,same=0
}

test_disabled_probes_need_no_library_and_evaluate_nothing() {
    local language
    for language in "${languages[@]}"; do
        compile_as "$language" -DLITL_DISABLE "-I$LITL_SOURCE/src/include" "$core/programs/every_probe.c"
        expect_equal "$(./a.out)" "evaluated 0, not recorded"
        expect_files a.out
    done
}

test_a_name_that_varies_does_not_compile() {
    local language
    printf '#include <litl.h>\nvoid f(const char *name) { (void)name; LITL_EVENT(NAME); }\n' >name.c
    for language in "${languages[@]}"; do
        compile_as "$language" -fsyntax-only "-I$LITL_SOURCE/src/include" '-DNAME="fixed"' name.c
        expect_status 1 compile_as "$language" -fsyntax-only "-I$LITL_SOURCE/src/include" -DNAME=name name.c
    done
}

test_fxt_macros_share_one_trace_across_source_files() {
    compile "${strict[@]}" "$core"/programs/fxt_{main,other}.c "${our_flags[@]}"
    expect_equal "$(./a.out 2>&1)" ""
    expect_files a.out fxt.litl
    columns 5,6,11 fxt.litl >out
    expect_text out <<'END'
packed,769,
packed,1,data=0a
packed,2,data=0a0b
packed,3,data=0a0b0c
packed,4,data=0a0b0c0a
packed,5,data=0a0b0c0a0b
packed,6,data=0a0b0c0a0b0c
packed,7,data=0c0b
raw,1025,"text=""done"""
END
}

test_an_fxt_program_that_names_no_file_is_told_why_it_has_no_trace() {
    echo '#include <fut.h>
          int main(void) {
              fut_setup(1 << 20, FUT_KEYMASKALL, 1);
              FUT_DO_PROBE2(0x100, 1, 2);
              fut_endup("f.trace");
              fut_endup("f.trace");
          }' >unnamed.c
    compile unnamed.c "${our_flags[@]}"
    expect_status 0 ./a.out
    expect_equal "$(cat out err)" \
        "litl: fut_endup wrote no trace: recording starts at fut_set_filename, so call that after fut_setup"
    expect_files a.out unnamed.c
}

test_the_merging_call_leaves_its_arguments_to_the_caller() {
    sample coded one
    cat >merge.c <<'END'
#include <litl_merge.h>
int main(int argc, char **argv)
{
    litl_merge_traces("archive", argv + 1, argc - 1);
    return puts(argv[1]) < 0;
}
END
    compile merge.c "${our_flags[@]}"
    expect_equal "$(./a.out one)" one
    expect_equal "$(columns 6 archive | xargs)" "16 17 4294967295"
}

run_tests
