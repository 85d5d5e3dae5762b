# shellcheck shell=bash source=tests/attach/common.sh
# See recording.py.
. "$LITL_SOURCE/tests/attach/common.sh"

run_python_tests recording
