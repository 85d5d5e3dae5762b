# shellcheck shell=bash
# What the tests of real programs share, here and in the guest. It follows tests/lib.sh.

# Arguments: a check of real.py, and a trace.
check_real() {
    PYTHONPATH=$LITL_SOURCE/tests/heap python3 -B "$LITL_SOURCE/tests/numa/real.py" "$@"
}

build_placements() {
    $CC -g -O1 -pthread "$LITL_SOURCE/tests/numa/programs/placements.c" -o placements
}
