# shellcheck shell=bash source=tests/watch/common.sh
# See following.py.
. "$LITL_SOURCE/tests/watch/common.sh"

run_with_programs following
