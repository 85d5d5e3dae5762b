# shellcheck shell=bash source=tests/lib.sh
# Waits and paths of jobs that are too long to keep whole.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests long
