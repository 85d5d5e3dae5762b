# shellcheck shell=bash source=tests/watch/common.sh
# See terminal.py.
. "$LITL_SOURCE/tests/watch/common.sh"

grep -q DHAVE_TINFO "$LITL_BUILD/config.status" || skip "built without tinfo"
run_with_programs terminal
