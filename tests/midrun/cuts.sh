# shellcheck shell=bash source=tests/lib.sh
# Waits, paths, matrices and deadlocks in cuts of forged jobs.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests cuts
