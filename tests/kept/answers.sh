# shellcheck shell=bash source=tests/lib.sh
# Forged parts of runs, in the commands that analyse and print.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests answers
