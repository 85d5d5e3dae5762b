# shellcheck shell=bash source=tests/lib.sh
# Waits, paths, matrices and deadlocks of forged traces, whose answers are known exactly.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests exact model stuck faults
