# shellcheck shell=bash source=tests/lib.sh
# Runs the cases that compare the page with the commands in a second browser.
. "$LITL_SOURCE/tests/lib.sh"

need_commands firefox-esr
export PYTHONPATH=$LITL_SOURCE/tests:$LITL_SOURCE/tests/heap:$LITL_SOURCE/tests/waits
exec python3 -B "$LITL_SOURCE/tests/page/harness.py" Firefox memory timeline messages
