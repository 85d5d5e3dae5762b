#!/usr/bin/env bash
# A cut gives the answers of its original.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests answers
