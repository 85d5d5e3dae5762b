# shellcheck shell=bash source=tests/lib.sh
# Checks the snapshots that are taken near a heap's peak.
. "$LITL_SOURCE/tests/lib.sh"
need_built LIBDW
need_commands g++

run_python_tests snapshots
