#!/usr/bin/env bash
# Python's frames in stacks.
# shellcheck source=tests/mpi/common.sh
. "$LITL_SOURCE/tests/mpi/common.sh"

[ -x "${LITL_PYTHONS:-}/3.15/bin/python" ] || skip "LITL_PYTHONS names no folder of interpreters"
run_python_tests frames
