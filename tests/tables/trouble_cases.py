"""Damage, gaps, wrong arguments and Ctrl-C."""

import ctypes
import os
import shutil
import signal
import struct
import time
import warnings
from pathlib import Path

import duckdb
import polars
import pyarrow

import litl
from traces import FORMATS, TABLES, TRACES, damaged_copy, raises, rows, table, warned

CONSUMERS = {
    "own": lambda given: given.to_arrow(),
    "pyarrow": pyarrow.table,
    "polars": polars.DataFrame,
    "duckdb": lambda given: duckdb.sql("SELECT max(start_ns) FROM given").fetchall(),
}


def test_what_is_no_trace_is_refused_by_name():
    Path("text").write_text("hello\n")
    with raises(litl.TraceError, "text: is a text file"):
        litl.open("text")
    with raises(FileNotFoundError, "absent.litl"):
        litl.open([TRACES / "known.litl", "absent.litl"])
    with raises(litl.TraceError, "give each only once"):
        litl.open([TRACES / "job", TRACES / "job.litl"])


def test_wrong_arguments_are_named():
    trace = litl.open(TRACES / "job")
    for kind, text, call in [
        (ValueError, "there are events, spans", lambda: trace.table("span")),
        (ValueError, "'1-' is not a list of ranks", lambda: trace.table("spans", rank="1-")),
        (TypeError, "float", lambda: trace.table("spans", rank=1.5)),
        (ValueError, "'soon' is not a time", lambda: trace.table("spans", start="soon")),
        (ValueError, "NaN", lambda: trace.table("spans", start=float("nan"))),
        (TypeError, "a time is", lambda: trace.table("spans", end=[1])),
        (ValueError, "only that of blocks", lambda: trace.table("spans", heap="malloc")),
        (ValueError, "at least one", lambda: litl.open([])),
        (ValueError, "null", lambda: litl.open("a\0b")),
    ]:
        with raises(kind, text):
            call()
    assert len(rows(trace, "spans", start=-1e300, end=float("inf"))) == len(rows(trace, "spans"))


def test_a_summary_has_only_processes():
    trace = litl.open(FORMATS / "v4/summary.litl")
    for name in TABLES[:-1]:
        with raises(litl.TraceError, f"summary.litl: is a summary, and the table of {name} needs a full trace"):
            trace.table(name)
    assert [row["ending"] for row in rows(trace, "processes")] == ["finished"]


def test_damage_in_the_stream_fails_every_consumer():
    spans = litl.open(damaged_copy("steps.litl", 0.6)).table("spans")
    for name, consume in CONSUMERS.items():
        with raises(litl.TraceError if name == "own" else Exception, "damaged.litl", "fails its checksum"):
            consume(spans)
    with warned() as notes:
        numbers = table(litl.open("damaged.litl", skip_damage=True), "spans")["number"].drop_null().to_pylist()
    assert 50000 < len(numbers) < 100000 and numbers[-1] == 99999 and numbers == sorted(set(numbers))
    assert any("fails its checksum" in note for note in notes)


def test_a_file_that_is_cut_short_is_damaged():
    Path("short.litl").write_bytes((TRACES / "steps.litl").read_bytes()[:100000])
    with raises(litl.TraceError, "short.litl"):
        litl.open("short.litl")
    shutil.copy(TRACES / "steps.litl", "short.litl")
    events = litl.open("short.litl").table("events")
    os.truncate("short.litl", 100000)
    with raises(litl.TraceError, "short.litl", "cut short"):
        events.to_pandas()


def test_no_damage_gives_wrong_rows_in_silence():
    """Also on a second reading, as stacks are loaded only once."""
    failed = set()
    for path in "known.litl", "job/run.r0.litl":
        expected = {name: table(path, name) for name in TABLES[:-1]}
        for place in range(40):
            damaged_copy(path, (place + 0.5) / 40)
            for name in expected:
                table_of_what_is_left(name)
            try:
                trace = litl.open("damaged.litl")
            except litl.TraceError:
                continue
            for name in [*expected, "stacks"]:
                try:
                    assert trace.table(name).to_arrow().equals(expected[name]), (path, place, name)
                except litl.TraceError as error:
                    assert "damaged.litl" in str(error)
                    failed.add(name)
    assert failed == set(TABLES[:-1])


def table_of_what_is_left(name):
    try:
        trace = litl.open("damaged.litl", skip_damage=True)
    except litl.TraceError:
        return
    # Names are slow to look up, and tested elsewhere.
    if name not in ("stacks", "frames"):
        table(trace, name)


def test_incomplete_traces_warn_and_whole_ones_do_not():
    for path, text in [
        ("lossy.litl", "lost"), ("job/run.r1.litl", "ranks 0,2-3 of 4 are missing"), ("ring.litl", "only a part of the run")]:
        with warned() as notes:
            litl.open(TRACES / path)
        assert any(text in note for note in notes), notes
    sampled = litl.open(TRACES / "sampled.litl").table("blocks")
    with warned() as notes:
        for _ in range(2):
            assert duckdb.sql("SELECT max(weight) > 1 FROM sampled").fetchall() == [(True,)]
    assert len(notes) == 1 and "sampled" in notes[0] and sampled.name == "blocks"
    with warnings.catch_warnings():
        warnings.simplefilter("error", litl.TraceWarning)
        for name in TABLES:
            litl.open(TRACES / "job").table(name).to_pandas()
        with raises(litl.TraceWarning, "cannot find /opt/sample/sample", "sysroot="):
            litl.open(FORMATS / "v1/snapshot.litl").table("stacks").to_pandas()


def test_programs_that_have_moved_can_be_found():
    shutil.copy(TRACES / "known", "program")
    os.system("litl_record -o moved.litl -- ./program churn 1 && mkdir away && mv program away")
    for options, function in ({}, None), ({"map_path": {os.getcwd(): os.path.abspath("away")}}, "inlined"):
        stacks = rows(litl.open("moved.litl", **options), "stacks")
        assert {row["function"] for row in stacks if row["library"].endswith("/program")} == {function}


def bytes_read():
    with open("/proc/self/io") as file:
        return int(file.readline().split()[1])


def share_read_before_stopping(consume, given):
    """Has SIGINT come after 10 ms of CPU time, however busy the machine. Gives how much was read, and what was raised."""
    libc, timer, raised = ctypes.CDLL("librt.so.1"), ctypes.c_void_p(), []
    assert not libc.timer_create(time.CLOCK_PROCESS_CPUTIME_ID, struct.pack("Pi52x", 0, signal.SIGINT), ctypes.byref(timer))
    start = bytes_read()
    try:
        try:
            assert not libc.timer_settime(timer, 0, struct.pack("4l", 0, 0, 0, 10_000_000), None)
            consume(given)
        except Exception as error:
            raised.append(error)
        time.sleep(0)
    except KeyboardInterrupt as error:
        raised.append(error)
    libc.timer_delete(timer)
    return (bytes_read() - start) / (TRACES / "long.litl").stat().st_size, raised


def test_ctrl_c_stops_a_reading_that_gives_no_rows():
    late = litl.open(TRACES / "long.litl").table("spans", start=1000)
    for name in "own", "pyarrow", "duckdb":
        CONSUMERS[name](litl.open(TRACES / "known.litl").table("spans"))
        share, raised = share_read_before_stopping(CONSUMERS[name], late)
        assert share < 0.9 and raised, (name, share)
        assert isinstance(raised[-1], KeyboardInterrupt) or name == "duckdb" and "interrupted" in str(raised[-1])


def test_a_programs_own_handler_may_let_the_reading_go_on():
    calls = []
    previous = signal.signal(signal.SIGINT, lambda *_: calls.append(1))
    try:
        late = litl.open(TRACES / "long.litl").table("spans", start=1000)
        for name in "pyarrow", "duckdb":
            share, raised = share_read_before_stopping(CONSUMERS[name], late)
            assert share > 0.9 and not raised
    finally:
        signal.signal(signal.SIGINT, previous)
    assert calls == [1, 1]
