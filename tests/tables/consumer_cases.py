"""What the consumers of Arrow get, and how long it lasts."""

import gc
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars
import pyarrow

import litl
from litl import _tables
from litl._trace import Choice, Opening, Table, Trace
from traces import TABLES, TRACES, bag, raises, rows, run, table


def test_all_consumers_get_the_same_rows():
    for path in "known.litl", "job", "old.trace":
        trace = litl.open(TRACES / path)
        for name in TABLES:
            given, expected = trace.table(name), rows(trace, name)
            assert given.columns == tuple(pyarrow.schema(given).names)
            assert polars.DataFrame(given).to_dicts() == expected, (path, name)
            assert [dict(zip(given.columns, row)) for row in duckdb.sql("SELECT * FROM given").fetchall()] == expected, (path, name)
            frame = given.to_pandas().drop(columns="params", errors="ignore").astype(object)
            assert frame.where(frame.notna(), None).to_dict("records") == [
                {key: value for key, value in row.items() if key != "params"} for row in expected], (path, name)


def test_pandas_gets_categories_of_only_the_names_that_occur():
    spans = litl.open(TRACES / "job").table("spans", rank=0).to_pandas()
    assert spans.groupby("name", observed=False).calls.sum().to_dict() == {
        **dict.fromkeys(["step", "MPI_Irecv", "MPI_Send", "MPI_Wait"], 20),
        **dict.fromkeys(["MPI_Init", "MPI_Barrier", "MPI_Finalize"], 1),
        "MPI_Iprobe": 100}
    assert (str(spans.name.dtype), str(spans.start_ns.dtype), str(spans.tag.dtype)) == ("category", "int64", "Int64")


def test_a_table_can_be_read_twice_in_one_query_and_grouped_by_pyarrow():
    spans = litl.open(TRACES / "steps.litl").table("spans")
    query = "SELECT sum(step.number) FROM spans rare JOIN spans step ON rare.parent = step.span WHERE rare.name = 'rare'"
    assert duckdb.sql(query).fetchall() == [(sum(range(7, 100000, 1000)),)]
    counts = pyarrow.table(spans).group_by("name").aggregate([([], "count_all")])
    assert dict(zip(*counts.to_pydict().values())) == {"run": 1, "step": 100000, "rare": 100}


def test_threads_read_one_trace_at_once():
    expected = {name: table("churn.litl", name) for name in TABLES}
    trace = litl.open(TRACES / "churn.litl")
    with ThreadPoolExecutor(8) as pool:
        for name, result in zip(TABLES * 3, pool.map(lambda name: table(trace, name), TABLES * 3)):
            assert result.equals(expected[name]), name


def test_streams_and_columns_outlive_their_trace():
    reader = pyarrow.RecordBatchReader.from_stream(litl.open(TRACES / "steps.litl").table("spans"))
    gc.collect()
    names, numbers = reader.read_next_batch().select(["name", "number"]).columns
    reader.read_next_batch()
    reader.close()
    table("steps.litl", "events")
    assert names[:9].to_pylist() == ["step"] * 7 + ["rare", "step"] and numbers[:3].to_pylist() == [0, 1, 2]


def test_nothing_is_left_behind():
    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def read_a_little():
        spans = litl.open(TRACES / "steps.litl").table("spans")
        spans.__arrow_c_stream__()
        next(spans.batches())

    read_a_little()
    files, before = len(os.listdir("/proc/self/fd")), resident()
    for _ in range(30):
        read_a_little()
    # Its rows take 700 MB.
    for batch in litl.open(TRACES / "long.litl").table("spans").batches():
        assert resident() - before < 30 << 20
    assert batch["name"][-1].as_py() == "run" and len(os.listdir("/proc/self/fd")) == files


def test_a_thread_that_reads_ahead_waits_for_a_consumer_that_gives_batches_back():
    reader = pyarrow.RecordBatchReader.from_stream(litl.open(TRACES / "long.litl").table("spans"))
    held = []

    def read(count):
        start = time.monotonic()
        held.extend(reader.read_next_batch() for _ in range(count))
        return time.monotonic() - start

    with ThreadPoolExecutor(1) as pool:
        pool.submit(read, 17).result()
        held.pop()
        # With 16 out it waits, and when none comes back it goes on.
        assert pool.submit(read, 1).result() > 0.2
    assert held[-1]["number"][0].as_py() > held[-2]["number"][-1].as_py()


def test_a_share_gives_the_same_rows_from_only_its_own_files():
    for path in "job", "job.litl", "known.litl", "old.trace", "ring.litl":
        trace = litl.open(TRACES / path)
        last = len(trace._processes) - 1
        share = _tables.share(trace._handle, (last,))
        alone = Trace(Opening((trace._processes[last][1],), share=share))
        for name in "events", "spans", "blocks", "stacks", "frames", "counters":
            ours, theirs = pyarrow.table(Table(alone, Choice(name))), pyarrow.table(Table(trace, Choice(name, (last,))))
            assert ours.equals(theirs), (path, name)
    with raises(litl.TraceError, "has been replaced"):
        Trace(Opening((bytes(TRACES / "known.litl"),), share=share))
    with raises(litl.TraceError, "another build"):
        Trace(Opening((bytes(TRACES / "ring.litl"),), share=b"x" + share[1:]))


def test_the_oldest_python_needs_no_other_package():
    script = f"import litl; print(*litl.open({str(TRACES / 'job')!r}).table('counters', rank='1', start=-1).columns)"
    pythons = [path for name in ("3.9", "3.15") if os.path.exists(path := f"{os.environ['LITL_PYTHONS']}/{name}/bin/python3")]
    for python in pythons or [sys.executable]:
        assert run(python, "-B", "-S", "-c", script).split() == "process rank pid tid thread time_ns name value integer".split()
    done = subprocess.run([python, "-B", "-S", "-m", "litl", "parquet", "-o", "none", TRACES / "job"], capture_output=True, text=True)
    assert done.returncode == 1 and "install pyarrow" in done.stderr


def test_files_may_have_any_name():
    os.symlink(TRACES / "known.litl", b"caf\xe9 1.litl")
    for name in b"caf\xe9 1.litl", [os.fsdecode(b"caf\xe9 1.litl")]:
        trace = litl.open(name)
        assert bag(rows(trace, "spans")) == bag(rows("known.litl", "spans"))
        assert rows(trace, "processes")[0]["trace"] == "caf\\xe9 1.litl"
