# shellcheck shell=bash source=tests/lib.sh
# litl_heap resident on made-up traces. The cases are in made_up_cases.py.
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests made_up_cases
