# shellcheck shell=bash source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"
run_python_tests forged
