# shellcheck shell=bash source=tests/lib.sh
# For tests of the built Python package.
. "$LITL_SOURCE/tests/lib.sh"

need_built PYTHON
export PYTHONPATH=$LITL_BUILD/python:$LITL_SOURCE/tests/binding

# Arguments: a Python, and modules of cases.
run_cases() {
    "$1" -B "$LITL_SOURCE/tests/cases.py" "${@:2}"
}
