#!/usr/bin/env bash
# Cuts of jobs, older formats, rings and damaged traces.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests inputs
