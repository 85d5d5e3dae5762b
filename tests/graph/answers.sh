# shellcheck shell=bash source=tests/lib.sh
# Checks the commands that read snapshots, and the shell, on heaps of known shapes.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests shapes runs prompt
