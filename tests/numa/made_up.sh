# shellcheck shell=bash source=tests/lib.sh
# litl_heap numa and top --by resident on made-up traces, of machines with any number of nodes.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests judging answers
