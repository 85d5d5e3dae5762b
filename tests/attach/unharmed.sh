# shellcheck shell=bash source=tests/attach/common.sh
# See unharmed.py.
. "$LITL_SOURCE/tests/attach/common.sh"

run_python_tests unharmed
