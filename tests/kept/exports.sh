# shellcheck shell=bash source=tests/lib.sh
# Forged parts of runs, in litl_convert and on the page. OTF2's reader belongs to the system's Python.
. "$LITL_SOURCE/tests/lib.sh"

need_built OTF2
need_commands babeltrace2 pj_dump node
PYTHONPATH=$LITL_SOURCE/tests/kept:$LITL_SOURCE/tests/heap:$LITL_SOURCE/tests/convert \
    exec /usr/bin/python3 -B "$LITL_SOURCE/tests/cases.py" exports
