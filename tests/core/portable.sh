# shellcheck shell=bash source=tests/lib.sh
# Runs the C tests of the format again on the portable code, which a process chooses only once.
. "$LITL_SOURCE/tests/lib.sh"

test_the_portable_code_passes_the_unit_tests() {
    LITL_PORTABLE=1 "$LITL_BUILD/tests/core/units"
    LITL_PORTABLE=1 "$LITL_BUILD/tests/core/columns"
}

test_the_portable_code_passes_the_round_trips() {
    LITL_PORTABLE=1 "$LITL_BUILD/tests/core/roundtrip"
}

test_tuned_and_portable_code_read_each_others_traces() {
    local writer
    for writer in 0 1; do
        LITL_PORTABLE=$writer "$LITL_BUILD/tests/core/sample" count run.litl 30000
        LITL_PORTABLE=$((1 - writer)) litl_print --format=csv run.litl | cut -d, -f11 | sed '1d; s/.*=//' >got
        seq 0 29999 | cmp - got
    done
}

run_tests
