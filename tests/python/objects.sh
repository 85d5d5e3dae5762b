#!/usr/bin/env bash
# Python's objects, as its own tools count them.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

[ -x "${LITL_PYTHONS:-}/3.15/bin/python" ] || skip "LITL_PYTHONS names no folder of interpreters"
run_python_tests objects
