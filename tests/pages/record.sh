# shellcheck shell=bash
# What the recorder puts in page samples, and when it takes them.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

run_python_tests record_contents record_default record_traces record_page_size
