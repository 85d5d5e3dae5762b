# shellcheck shell=bash source=tests/lib.sh
# Checks the commands that read snapshots, and the shell, on heaps of known shapes.
. "$LITL_SOURCE/tests/lib.sh"

PYTHONPATH=$LITL_SOURCE/tests/heap exec python3 -B "$LITL_SOURCE/tests/graph/cases.py" shapes runs prompt
