# shellcheck shell=bash source=tests/tables/common.sh
# The data source for Spark, on real pyspark in local mode. ./dev spark runs this; make check does not.
. "$LITL_SOURCE/tests/tables/common.sh"

export PYSPARK_PYTHON=$LITL_PYTHONS/spark/bin/python3 SPARK_LOCAL_IP=127.0.0.1
need_commands java "$PYSPARK_PYTHON"
run_cases "$PYSPARK_PYTHON" spark_cases
