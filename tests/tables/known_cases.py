"""Rows against what the programs are known to do."""

import datetime
import os
import signal
import sys
from pathlib import Path

import litl
from traces import FORMATS, TABLES, TRACES, bag, pick, raises, rows, run, table, the, warned

SOURCE = Path(__file__).parent / "programs/known.c"


def line_of(mark):
    (number,) = [number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"site: {mark}" in line]
    return number


def test_spans_pair_by_name_and_have_their_fields():
    spans = rows("known.litl", "spans")
    outer, a, b, bad, c = (the(spans, name=name) for name in ("outer", "a", "b", "bad\\xff\"'", "c"))
    assert len(spans) == 6
    assert outer["start_ns"] <= a["start_ns"] <= b["start_ns"] <= a["end_ns"] <= b["end_ns"] <= outer["end_ns"]
    assert pick([outer, a, b, c], "depth", "parent") == [(0, None), (1, outer["span"]), (2, a["span"]), (1, outer["span"])]
    assert a["exclusive_ns"] == b["start_ns"] - a["start_ns"] and b["exclusive_ns"] == b["duration_ns"]
    assert len({span["span"] for span in spans}) == 6
    assert pick([outer, b, a], "label", "result") == [("café \\xe9", None), ("second", None), (None, 2)]
    assert (a["field_name"], a["field_Rank"], a["rank"], a["module"]) == (5, 6, None, "program")
    assert (bad["key\\xfe"], bad["mixed"], c["mixed"]) == (2**64 - 1, 3.0, 0.5)
    assert pick([outer, c], "step", "step_text") == [(1, None), (None, "last")]
    work = the(spans, name="work")
    assert (work["thread"], work["step"], work["pid"], work["depth"]) == ("work\\xff", -1, outer["tid"], 0)
    assert work["tid"] != outer["tid"]


def test_spans_that_lack_an_end_are_nobodys_parent_after_a_pause():
    with warned() as notes:
        spans = rows("gaps.litl", "spans")
    whole, later = the(spans, name="whole"), the(spans, name="later")
    assert {span["name"] for span in spans} == {"whole", "later", "ends in the pause", "dying"}
    for name in "ends in the pause", "dying":
        assert pick([the(spans, name=name)], "end_ns", "duration_ns", "exclusive_ns") == [(None, None, None)]
    assert (later["parent"], later["depth"]) == (whole["span"], 1)
    assert whole["duration_ns"] - whole["exclusive_ns"] >= 2_000_000
    assert (later["amount"], whole["amount"]) == (None, -1)
    for text in "killed by SIGKILL", "have no begin", "the column amount is signed":
        assert any(text in note for note in notes), notes


def test_rows_of_many_batches_stay_in_step():
    spans = table("steps.litl", "spans")
    assert spans["name"].num_chunks > 2
    names, numbers, labels = (spans[column].to_pylist() for column in ("name", "number", "label"))
    assert [number for name, number in zip(names, numbers) if name == "step"] == list(range(100000))
    assert [label for name, label in zip(names, labels) if name == "rare"] == ["even", ""] * 50
    assert labels.count(None) == 100001 and numbers.count(None) == 101
    # Batches that are used again must keep nothing of their earlier rows.
    streamed = [(batch["label"].to_pylist(), batch["parent"].null_count) for batch in litl.open(TRACES / "steps.litl").table("spans").batches()]
    assert [label for part, _ in streamed for label in part] == labels and sum(nulls for _, nulls in streamed) == 1


def test_counters_keep_integers_exact():
    own = [row for row in rows("known.litl", "counters") if row["name"] != "resident_bytes"]
    expected = [("residual", 0.25, None), ("balance", -(2.0**60), -(2**60) - 1), ("mask", 2.0**64, None)]
    assert pick(own, "name", "value", "integer") == expected


def test_blocks_tell_how_they_ended():
    trace = litl.open(TRACES / "known.litl")
    blocks, (parent, child) = rows(trace, "blocks"), rows(trace, "processes")
    passed, small, grown, inherited, own = (the(blocks, size=size) for size in (1001, 1002, 100003, 1004, 1005))
    assert {block["heap"] for block in blocks} == {"malloc"}
    assert (passed["ended_by"], passed["end_tid"]) == ("free", the(rows(trace, "spans"), name="work")["tid"])
    assert (small["ended_by"], small["end_ns"], grown["end_ns"]) == ("realloc", grown["start_ns"], None)
    assert pick([inherited, own], "pid", "ended_by") == [(parent["pid"], None), (child["pid"], None)]
    assert child["forked_from"] == parent["process"] and passed["usable_size"] >= 1001
    assert the(rows(trace, "events"), size=2**64 - 1)["address"] == 0
    pool = rows(trace, "blocks", heap="pool")
    assert pick(pool, "size", "type", "ended_by") == [(48, "cell\\xc3", "reuse"), (32, None, "free_all")]
    start = pool[0]["address"]
    area = [block for block in rows(trace, "blocks", heap="mmap") if 0 <= block["address"] - start < 3 << 16]
    assert sorted((block["address"] - start, block["size"], block["remnant"], block["ended_by"]) for block in area) == [
        (0, 1 << 16, True, None), (0, 3 << 16, False, "free"), (2 << 16, 1 << 16, True, None)]
    assert len(rows(trace, "blocks", heap="*")) == len(blocks) + 2 + len(rows(trace, "blocks", heap="mmap"))
    with raises(ValueError, 'no heap "poll"', "pool"):
        trace.table("blocks", heap="poll")


def test_stacks_and_frames_join_across_processes():
    trace = litl.open(TRACES / "known.litl")
    blocks, stacks, frames = (rows(trace, name) for name in ("blocks", "stacks", "frames"))
    ours, childs, copy = (the(stacks, stack=the(blocks, size=size)["stack"]) for size in (1004, 1005, 23))
    assert ours["site"] == childs["site"] == f"inlined at known.c:{line_of('inlined')}"
    assert ours["hash"] != childs["hash"] and ours["library"] == str((TRACES / "known").resolve())
    assert (copy["line"], Path(copy["file"]).name) == (line_of("strdup"), "known.c")
    levels = [frame for frame in frames if frame["stack"] == childs["stack"]]
    assert pick(levels[:2], "level", "function", "inlined") == [(0, "inlined", True), (1, "allocate", False)]
    assert len(levels) == childs["frames"] and "main" in [frame["function"] for frame in levels]
    assert the(frames, stack=copy["stack"], level=0)["wrapper"]
    assert {event["stack"] for event in rows(trace, "events")} - {None} == {stack["stack"] for stack in stacks}
    job = litl.open(TRACES / "job")
    sends = [the(rows(job, "messages", rank=rank), tag=0)["send_stack"] for rank in range(4)]
    assert len(set(sends)) == 4
    assert len({(row["hash"], row["function"]) for row in rows(job, "stacks") if row["stack"] in sends}) == 1


def test_python_frames_differ_only_in_their_places():
    Path("app.py").write_text("def grow(size):\n    return bytearray(size)\n\na = grow(700000)\nb = grow(800000)\n")
    run("litl_record", "-o", "app.litl", "--", sys.executable, "-S", "app.py")
    trace = litl.open("app.litl")
    blocks, stacks, frames = (table(trace, name).to_pandas() for name in ("blocks", "stacks", "frames"))
    ours = blocks[blocks["size"].isin([700001, 800001])].sort_values("size")[["stack"]]
    sites = ours.merge(stacks, on="stack")
    assert sites.site.tolist() == ["grow at app.py:2"] * 2 and sites.hash.nunique() == 2 and sites.library.isna().all()
    lines = ours.merge(frames[frames.library.isna() & frames.offset.isna()], on="stack")
    assert list(zip(lines.function, lines.line)) == [("grow", 2), ("<module>", 4), ("grow", 2), ("<module>", 5)]


def test_messages_meet_their_receives():
    messages, spans = rows("job", "messages"), rows("job", "spans")
    expected = [(rank, (rank + 1) % 4, step, 100 * rank + step, "matched") for rank in range(4) for step in range(20)]
    assert sorted(pick(messages, "sender", "receiver", "tag", "bytes", "status")) == sorted(expected + [(2, 0, 77, 7, "alone")])
    assert the(messages, tag=77)["receive_start_ns"] is None
    message = the(messages, sender=3, tag=5)
    send, post = the(spans, rank=3, name="MPI_Send", tag=5), the(spans, rank=0, name="MPI_Irecv", tag=5)
    wait = the(spans, name="MPI_Wait", parent=post["parent"])
    assert pick([message], "rank", "send_call", "send_start_ns", "send_end_ns", "send_wait_ns", "send_stack") == pick(
        [send], "rank", "name", "start_ns", "end_ns", "duration_ns", "stack")
    assert pick([message], "receive_call", "receive_start_ns", "receive_tid") == pick([post], "name", "start_ns", "tid")
    assert message["receive_end_ns"] - message["receive_wait_ns"] == wait["start_ns"]
    lone = rows(TRACES / "job/run.r1.litl", "messages")
    assert sorted(set(pick(lone, "rank", "sender", "receiver", "status"))) == [(1, 0, 1, "unknown"), (1, 1, 2, "unknown")]


def test_the_ranks_share_out_every_table():
    for path in "job", "job.litl":
        trace = litl.open(TRACES / path)
        assert trace.ranks == (0, 1, 2, 3)
        for name in TABLES:
            parts = [row for rank in (0, "1,3-3", range(2, 3)) for row in rows(trace, name, rank=rank)]
            assert bag(parts) == bag(rows(trace, name)), name
    assert {row["rank"] for row in rows(trace, "spans", rank=[1, 2])} == {1, 2}
    with warned() as notes:
        assert not rows("known.litl", "events", rank=0)
    assert notes == ["no process of the trace has rank 0"]


def test_times_keep_the_rows_that_overlap_them():
    for path, name, first, last in [
        ("churn.litl", "spans", "start_ns", "end_ns"),
        ("churn.litl", "blocks", "start_ns", "end_ns"),
        ("churn.litl", "events", "time_ns", "time_ns"),
        ("churn.litl", "counters", "time_ns", "time_ns"),
    ]:
        trace = litl.open(TRACES / path)
        every = rows(trace, name)
        times = sorted(row[first] for row in every)
        start, end = times[len(times) // 3], times[len(times) * 2 // 3] + 1

        def reaches(row):
            if name == "spans":
                return row[last] > start or row[first] >= start
            return row[last] is None or row[last] >= start

        chosen = [row for row in every if row[first] < end and reaches(row)]
        assert chosen and bag(rows(trace, name, start=f"{start}ns", end=end / 1e9)) == bag(chosen), name
        assert not rows(trace, name, start=f"{end}ns", end=f"{start}ns")
    calls = litl.open(FORMATS / "v2/calls.litl")
    messages = rows(calls, "messages")
    moment = messages[300]["send_start_ns"] + 1
    late = [row for row in messages if max(row["send_end_ns"], row["receive_end_ns"]) >= moment]
    early = [row for row in messages if min(row["send_start_ns"], row["receive_start_ns"]) < moment]
    assert 290 < len(late) < 310 and rows(calls, "messages", start=f"{moment}ns") == late
    assert 290 < len(early) < 310 and rows(calls, "messages", end=f"{moment}ns") == early
    end = the(rows(trace, "processes"))["end_ns"]
    final = [event for event in rows(trace, "events") if event["time_ns"] >= end - 2_000_000]
    for start in -0.002, "-2ms", datetime.timedelta(milliseconds=-2), f"@{trace.origin + end - 2_000_000}":
        assert bag(rows(trace, "events", start=start)) == bag(final)


def test_litl_files_have_codes_and_can_be_given_names():
    Path("names.csv").write_text("0x100,solve,begin,step:int32\n0x101,solve,end\n0x300,level,counter,value:int32\n")
    for path in "old.trace", "codes.litl":
        events = rows(path, "events")
        assert pick(events[3:6], "kind", "code", "params") == [("regular", 0x100, [1, 7]), ("regular", 0x300, [10]), ("regular", 0x101, [])]
        assert pick(events[9:], "kind", "data", "text") == [("raw", b"raw\xff", "raw\\xff"), ("packed", b"\1\1", None)]
        assert not any(rows(path, name) for name in ("spans", "messages", "blocks", "stacks", "frames", "counters"))
        named = litl.open(TRACES / path, names="names.csv")
        assert pick(rows(named, "spans"), "name", "step", "start_ns") == [("solve", step, events[3 * step]["time_ns"]) for step in range(3)]
        assert pick(rows(named, "counters"), "name", "integer") == [("level", 0), ("level", 10), ("level", 20)]
        assert pick(rows(named, "events")[3:4], "kind", "name", "step", "params") == [("begin", "solve", 1, [1, 7])]
        assert rows(path, "events", start="-1ns")[-1]["kind"] == "packed"


def test_processes_say_how_they_ended():
    killed, lossy, ring, sampled = (the(rows(f"{name}.litl", "processes")) for name in ("gaps", "lossy", "ring", "sampled"))
    assert pick([killed], "ending", "signal", "command", "host", "modules") == [
        ("unfinished", signal.SIGKILL, "./known gaps", os.uname().nodename, "malloc")]
    assert (lossy["events"] + lossy["lost"], lossy["complete"], sampled["complete"]) == (200202, False, True)
    assert 0 < ring["kept_from_ns"] < ring["end_ns"] and sampled["kept_from_ns"] is None
    assert (sampled["sample_interval"], ring["sample_interval"]) == (4096, None)
    assert pick(rows("job", "processes"), "rank", "host") == [(rank, f"n{rank}") for rank in range(4)]


def test_a_ring_has_its_older_spans_and_blocks():
    trace = litl.open(TRACES / "ring.litl")
    first = the(rows(trace, "processes"))["kept_from_ns"]
    spans, blocks = table(trace, "spans").to_pandas(), table(trace, "blocks").to_pandas()
    numbers = spans[spans.name == "step"].number.tolist()
    assert numbers[0] > 0 and numbers == list(range(int(numbers[0]), 200000))
    assert spans[spans.name == "run"].start_ns.item() < first
    assert blocks[(blocks["size"] == 1007) & blocks.end_ns.isna()].start_ns.min() < first
    assert blocks.end_ns.min() >= first
