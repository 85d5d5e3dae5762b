# shellcheck shell=bash source=tests/lib.sh
# Compares the graph with a plain model, and the lost blocks with valgrind's.
. "$LITL_SOURCE/tests/lib.sh"

PYTHONPATH=$LITL_SOURCE/tests/heap exec python3 -B "$LITL_SOURCE/tests/graph/cases.py" plain memcheck
