# shellcheck shell=bash source=tests/watch/common.sh
# See screens.py.
. "$LITL_SOURCE/tests/watch/common.sh"

run_with_programs screens
