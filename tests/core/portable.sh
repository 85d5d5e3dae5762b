# shellcheck shell=bash source=tests/lib.sh
# Runs the C tests of the format again at each lower level of tuning, which a process chooses once.
. "$LITL_SOURCE/tests/lib.sh"

portable=LITL_PORTABLE=1
without_avx512=GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F
best=LITL_PORTABLE=0

test_each_level_passes_the_unit_tests() {
    local level name
    for level in "$portable" "$without_avx512"; do
        for name in units columns packing codings; do
            env "$level" "$LITL_BUILD/tests/core/$name"
        done
    done
}

test_the_portable_code_passes_the_round_trips() {
    env "$portable" "$LITL_BUILD/tests/core/roundtrip"
}

test_the_code_without_avx512_passes_the_round_trips() {
    env "$without_avx512" "$LITL_BUILD/tests/core/roundtrip"
}

test_each_level_packs_the_same_bytes() {
    local level
    env "$portable" "$LITL_BUILD/tests/core/packing" --chunks >wanted
    [ "$(wc -c <wanted)" -gt 100000 ] || fail "too few chunks"
    for level in "$without_avx512" "$best"; do
        env "$level" "$LITL_BUILD/tests/core/packing" --chunks | cmp - wanted
    done
}

test_each_level_reads_the_traces_of_the_others() {
    local writer reader
    for writer in "$portable" "$without_avx512" "$best"; do
        env "$writer" "$LITL_BUILD/tests/core/sample" count run.litl 30000
        for reader in "$portable" "$without_avx512" "$best"; do
            env "$reader" litl_print --format=csv run.litl | cut -d, -f11 | sed '1d; s/.*=//' >got
            seq 0 29999 | cmp - got
        done
    done
}

run_tests
