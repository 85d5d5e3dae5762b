# shellcheck shell=bash source=tests/binding/common.sh
# Recording from Python.
. "$LITL_SOURCE/tests/binding/common.sh"

run_cases python3 span_cases decorator_cases control_cases
