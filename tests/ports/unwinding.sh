# shellcheck shell=bash
# On aarch64, the cached unwinder agrees with the general one and with backtrace().
# shellcheck source=tests/ports/common.sh
. "$LITL_SOURCE/tests/ports/common.sh"

# A processor with pointer authentication, by an algorithm that is quick to emulate.
export QEMU_CPU=max,pauth-impdef=on

check_shapes() {
    compile program "$LITL_SOURCE/tests/stacks/programs/shapes.c" -g0 "$@"
    LITL_CHECK_STACKS=1 expect_status 0 record checked.litl ./program threads
    grep -qE ' 3[0-9]{3} agree, 0 differ, 0 left' err || fail "$(cat err)"
    record wander.litl ./program wander >seen
    litl_print --format=jsonl --stacks wander.litl | expect backtraces seen 500
    record alternate.litl ./program alternate >seen
    litl_print --format=jsonl --stacks alternate.litl | expect backtraces seen 100
}

test_unwinds_with_frame_pointers() {
    check_shapes -fno-omit-frame-pointer
}

test_unwinds_without_frame_pointers() {
    check_shapes -fomit-frame-pointer
}

test_unwinds_signed_return_addresses() {
    check_shapes -mbranch-protection=pac-ret+leaf
}

test_unwinds_addresses_signed_with_the_b_key() {
    check_shapes -mbranch-protection=pac-ret+b-key -fomit-frame-pointer
}

test_unwinds_code_from_clang() {
    cc=clang check_shapes --target=aarch64-linux-gnu -fno-omit-frame-pointer
    cc=clang check_shapes --target=aarch64-linux-gnu -fomit-frame-pointer -mbranch-protection=standard
}

test_unwinds_without_pointer_authentication() {
    QEMU_CPU=cortex-a72 check_shapes -mbranch-protection=standard
}

test_the_detour_of_an_attach_keeps_the_threads_state() {
    compile program "$here/programs/detour.c" -D_GNU_SOURCE -I"$built" -I"$LITL_SOURCE" -I"$LITL_SOURCE/src"
    QEMU_CPU=cortex-a72 run ./program
}

test_passes_an_interrupted_leaf_and_stops_at_wrong_data() {
    local protection
    for protection in none pac-ret+leaf; do
        compile program "$here/programs/link_register.c" -mbranch-protection=$protection
        record cached.litl ./program
        litl_print --format=jsonl --stacks cached.litl | expect link_register
        LITL_PORTABLE=1 record general.litl ./program
        litl_print --format=jsonl --stacks general.litl | expect link_register
    done
}

run_tests
