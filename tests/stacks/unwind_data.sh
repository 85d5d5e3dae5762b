# shellcheck shell=bash
# Unwind data is found wherever it lies, and damage to it cuts stacks and does nothing worse.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"

no_tables=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
whole='inner < middle < outer < main'

# Arguments: the stack of the first kind of block, then the command if it is not ./program.
check_chain() {
    [ $# -gt 1 ] || set -- "$1" ./program
    record "${@:2}"
    read_stacks trace
    expect_equal "$(stacks show size=4321 | uniq -c | xargs)" "3 $1"
    [ "$1" != "$whole" ] || expect_equal "$(stacks show size=4322 | grep -c ' far < main$')" 3
}

expect_section() {
    readelf -SW "$1" | grep -E " $2" >/dev/null || fail "$1 has no $2"
}

test_unwinds_by_debug_frame() {
    local compiler
    for compiler in gcc clang 'gcc -no-pie' 'gcc -gdwarf64 -fno-dwarf2-cfi-asm' \
        'gcc -ffunction-sections -Wl,--gc-sections'; do
        # shellcheck disable=SC2086
        set -- $compiler
        build "$1" chain.c "${@:2}" "${no_tables[@]}"
        expect_section program .debug_frame
        with_both_unwinders check_chain "$whole"
    done
}

test_unwinds_by_a_compressed_debug_frame() {
    build gcc chain.c "${no_tables[@]}" -o plain
    objcopy --compress-debug-sections=zlib plain program
    expect_section program '.debug_frame .* C '
    check_chain "$whole"
    objcopy --compress-debug-sections=zlib-gnu plain program
    expect_section program .zdebug_frame
    check_chain "$whole"
    # Older readers have no names for such a file, so they get the plain one.
    objcopy --compress-debug-sections=zstd plain program
    expect_section program '.debug_frame .* C '
    record ./program
    cp plain program
    read_stacks trace
    expect_equal "$(stacks show size=4321 | uniq)" "$whole"
}

split_debug_file() {
    objcopy --only-keep-debug --compress-debug-sections program program.debug
    objcopy --strip-debug --add-gnu-debuglink=program.debug program
}

test_unwinds_by_a_separate_debug_file_of_the_same_build() {
    local id
    mkdir .debug
    for id in sha1 none; do
        build gcc chain.c "${no_tables[@]}" -Wl,--build-id=$id
        split_debug_file
        check_chain "$whole"
        mv program.debug .debug
        check_chain "$whole"
        build gcc chain.c "${no_tables[@]}" -Wl,--build-id=$id -O1 -o other
        objcopy --only-keep-debug other .debug/program.debug
        check_chain 'inner < cut'
    done
}

test_unwinds_by_a_debug_file_in_the_places_where_names_are_sought() {
    build gcc chain.c "${no_tables[@]}" -Wl,--build-id=sha1
    objcopy --only-keep-debug program names
    objcopy --strip-debug program
    check_chain 'inner < cut'
    mv names program.debug
    check_chain "$whole"
}

test_does_not_wait_for_a_pipe_in_the_place_of_a_debug_file() {
    build gcc chain.c "${no_tables[@]}"
    split_debug_file
    rm program.debug
    mkfifo program.debug
    record ./program
    rm program.debug
    read_stacks trace
    expect_equal "$(stacks show size=4321 | uniq)" 'inner < cut'
}

test_finds_a_library_by_its_relative_name_from_another_folder() {
    build gcc chain.c "${no_tables[@]}" -shared -fPIC -Dmain=unused -o library.so
    echo '#include <unistd.h>
          void outer(size_t);
          int main(void) { int failed = chdir("/"); outer(4321); return failed; }' >main.c
    gcc -g -o program main.c ./library.so
    record ./program
    read_stacks trace
    expect_stack "$whole" size=4321
}

test_unwinds_by_eh_frame_that_has_no_table() {
    build gcc chain.c -c -o chain.o
    # Without the compiler, which asks for the table.
    ld -shared -o library.so chain.o
    if readelf -lW library.so | grep GNU_EH_FRAME; then fail "it has a table"; fi
    gcc -o program ./library.so
    with_both_unwinders check_chain "$whole"
}

test_follows_frame_pointers_only_where_a_prologue_sets_one_up() {
    local compiler
    for compiler in gcc clang; do
        build $compiler chain.c "${no_tables[@]}" -g0 -fno-omit-frame-pointer
        with_both_unwinders check_chain "$whole"
        # The register now belongs to middle, and following it would leave that out.
        build $compiler chain.c "${no_tables[@]}" -g0
        with_both_unwinders check_chain 'inner < cut'
    done
}

# Arguments: the section, then flags. At least one of the copies must lose frames.
check_damage() {
    local seed cut=0
    build gcc chain.c "${@:2}" -o whole
    for seed in $(seq "${LITL_DAMAGE_ROUNDS:-8}"); do
        cp whole program
        python3 "$LITL_SOURCE/tests/stacks/damage.py" program "$1" "$seed"
        record --check-stacks ./program
        litl_print --stacks trace >events
        if grep -q 'stack cut here' events; then cut=$((cut + 1)); fi
    done
    [ "$cut" -gt 0 ] || fail "no damage to $1 was felt"
}

test_survives_damaged_unwind_data() {
    check_damage .eh_frame
    check_damage .eh_frame_hdr
    check_damage .debug_frame "${no_tables[@]}"
    check_damage .debug_frame "${no_tables[@]}" -gz
}

test_survives_unwind_data_that_becomes_unreadable() {
    cat >hide.c <<'END'
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
extern const char __GNU_EH_FRAME_HDR[] __attribute__((visibility("hidden")));
int main(void)
{
    free(malloc(4321));
    if (mprotect((void *)((uintptr_t)__GNU_EH_FRAME_HDR & -4096), 1, PROT_NONE))
        return 1;
    free(malloc(4322));
    return 0;
}
END
    gcc -O1 -fno-builtin -Wl,-z,separate-code -o program hide.c
    record ./program
    read_stacks trace
    expect_equal "$(grep -E '"size":432[12]' events | grep -n '"stack_cut":true' | cut -d: -f1)" 2
}

run_tests
