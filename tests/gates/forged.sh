# shellcheck shell=bash source=tests/lib.sh
# Both commands' checks, on forged traces.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests heap_checks time_checks
