# shellcheck shell=bash source=tests/lib.sh
# Compares the graph with a plain model, and the lost blocks with valgrind's.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests plain memcheck
