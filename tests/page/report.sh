# shellcheck shell=bash source=tests/lib.sh
# Runs the page's cases in one Python process, so that they share one browser.
. "$LITL_SOURCE/tests/lib.sh"

need_commands chromium chromedriver
export PYTHONPATH=$LITL_SOURCE/tests:$LITL_SOURCE/tests/heap:$LITL_SOURCE/tests/waits:$LITL_SOURCE/tests/convert
exec python3 -B "$LITL_SOURCE/tests/page/harness.py" Chromium figures extremes memory timeline messages
