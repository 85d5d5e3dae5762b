"""Spark's rows against those of the tables themselves."""

import atexit
import contextlib
import functools
import os
import shutil
from decimal import Decimal

from pyspark.sql import SparkSession

import litl
import litl.spark
from litl.__main__ import main
from traces import TABLES, TRACES, bag, damaged_copy, raises, rows


@functools.cache
def session():
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.sql.shuffle.partitions": "2"}
    settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.local.dir": os.getcwd()}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    atexit.register(spark.stop)
    return spark


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return int(value) if isinstance(value, Decimal) else bytes(value) if isinstance(value, bytearray) else value


def collect(frame):
    return [{key: plain(value) for key, value in row.asDict().items()} for row in frame.collect()]


def test_tasks_give_the_rows_of_the_whole_job():
    trace = litl.open(TRACES / "job")
    for name in TABLES:
        frame = litl.spark.read(session(), trace.table(name), ranks_per_task=3)
        assert bag(collect(frame)) == bag(rows(trace, name)), name
        assert frame.rdd.getNumPartitions() == (1 if name == "processes" else 2)


def test_other_kinds_of_trace_are_read_too():
    for path, name, choice in [
        ("job.litl", "spans", {"rank": "1-2", "start": -0.5}),
        ("job.litl", "spans", {"rank": 9}),
        ("known.litl", "events", {}),
        ("known.litl", "blocks", {"heap": "pool"}),
        ("old.trace", "events", {}),
    ]:
        trace = litl.open(os.path.relpath(TRACES / path))
        assert bag(collect(litl.spark.read(session(), trace.table(name, **choice)))) == bag(rows(trace, name, **choice)), path


def test_the_format_takes_options_and_its_keys_join():
    litl.spark.register(session())
    for name in "messages", "stacks":
        session().read.format("litl").option("table", name).option("rank", "1-3").load(str(TRACES / "job")).createOrReplaceTempView(name)
    assert session().table("messages").rdd.getNumPartitions() == 3
    query = "SELECT function, sum(bytes) AS total FROM messages JOIN stacks ON send_stack = stack GROUP BY function"
    assert collect(session().sql(query)) == [{"function": "main", "total": 7 + sum(100 * r + s for r in (1, 2, 3) for s in range(20))}]
    with raises(Exception, "no option 'ranks'"):
        session().read.format("litl").option("table", "spans").option("ranks", "1").load(str(TRACES / "job"))


def test_a_task_opens_only_its_own_files():
    shutil.copytree(TRACES / "job", "copy")
    tasks = litl.spark._plan(litl.open("copy").table("spans"), 2)
    assert [[os.path.basename(path) for path in task.opening.paths] for task in tasks] == [
        [b"run.r0.litl", b"run.r1.litl"], [b"run.r2.litl", b"run.r3.litl"]]


def test_damage_fails_the_query():
    with raises(Exception, "damaged.litl", "fails its checksum"):
        litl.spark.read(session(), litl.open(damaged_copy("steps.litl", 0.6)).table("spans")).count()


def test_spark_reads_the_parquet_files():
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        assert main(["parquet", "-o", "tables", "--table=spans", "--table=events", str(TRACES / "job")]) == 0
    for name in "spans", "events":
        assert bag(collect(session().read.parquet(os.path.abspath(f"tables/{name}")))) == bag(rows("job", name))
