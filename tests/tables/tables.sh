# shellcheck shell=bash source=tests/tables/common.sh
# The tables of the Python package, through pyarrow, DuckDB, Polars and pandas.
. "$LITL_SOURCE/tests/tables/common.sh"

need_commands "${LITL_PYTHONS:-LITL_PYTHONS}/data/bin/python3"
run_cases "$LITL_PYTHONS/data/bin/python3" known_cases agreement_cases consumer_cases trouble_cases parquet_cases
