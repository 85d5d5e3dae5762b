"""Times one route from a trace to an answer, and prints JSON. Usage: tables_query.py ROUTE TRACE LITL_PRINT"""

import json
import os
import subprocess
import sys
import time

import duckdb
import litl
import pyarrow

QUERY = "SELECT name, count(*), sum(duration_ns) FROM spans GROUP BY name"
# A total needs no pairs, which is the least that this route could do.
CSV_QUERY = """SELECT name, count(*) FILTER (kind = 'end'), sum(CASE kind WHEN 'end' THEN time_ns ELSE -time_ns END)
    FROM read_csv(?) GROUP BY name"""


def main(route: str, trace: str, litl_print: str) -> None:
    # The first query of Arrow loads more of pyarrow.
    spans = pyarrow.table({"name": ["none"], "duration_ns": [0]})
    duckdb.sql(QUERY).fetchall()
    if route == "memory":
        spans = litl.open(trace).table("spans").to_arrow()
    start = time.perf_counter()
    if route == "csv":
        subprocess.run([litl_print, "--format=csv", "-o", trace + ".csv", trace], check=True)
        answer = duckdb.execute(CSV_QUERY, [trace + ".csv"]).fetchall()
    elif route == "stream":
        answer = [("all", sum(map(len, litl.open(trace).table("spans").batches())), 0)]
    else:
        spans = spans if route == "memory" else litl.open(trace).table("spans")
        answer = duckdb.sql(QUERY).fetchall()
    seconds = time.perf_counter() - start
    if route == "csv":
        os.remove(trace + ".csv")
    print(json.dumps({"seconds": seconds, "rows": sum(row[1] for row in answer), "sum": sum(row[2] for row in answer)}))


main(*sys.argv[1:])
