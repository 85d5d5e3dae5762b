# shellcheck shell=bash source=tests/binding/common.sh
# What needs NumPy, pandas or DuckDB.
. "$LITL_SOURCE/tests/binding/common.sh"

need_built LIBDW
need_commands "${LITL_PYTHONS:-LITL_PYTHONS}/data/bin/python3"
run_cases "$LITL_PYTHONS/data/bin/python3" numpy_cases answer_cases
