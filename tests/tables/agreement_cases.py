"""Rows against the commands' output, for every kind of trace."""

import functools
import json
import math
import re
import tarfile
from collections import Counter

import litl
from traces import FORMATS, TRACES, answer, path_of, rows, run, table

HEAP_KEYS = ("address", "size", "old_address", "old_size", "usable_size")


@functools.cache
def made():
    """A cut of a job, a cut of a heap, and a killed run's ring with its buffers."""
    for name, kind in ("job", "MPI_Send"), ("churn.litl", "step"):
        times = sorted(row["start_ns"] for row in rows(name, "spans") if row["name"] == kind)
        run("litl_cut", f"--from={times[len(times) // 3]}ns", f"--until={times[len(times) // 2]}ns", "-o", f"cut-{name[:3]}.litl", TRACES / name)
    with tarfile.open(FORMATS / "v4/ring.tar.gz") as archive:
        archive.extractall(filter="data")
    return "cut-job.litl", "cut-chu.litl", "ring.litl"


def as_text(value):
    """JSON has U+FFFD where a table has \\xNN."""
    return re.sub(r"\\x[89a-f].", "\ufffd", value) if isinstance(value, str) else value


def printed_value(value, column):
    if isinstance(value, str) and not isinstance(column, str):
        return int(value, 16) if value.startswith("0x") else float(value)
    return value


def compare_event(row, event, origin):
    assert row["time_ns"] + origin == event["time_ns"]
    for key in "rank", "pid", "tid", "kind", "code":
        assert row[key] == event[key], key
    assert (as_text(row["name"]) or "", as_text(row["type"])) == (event["name"], event.get("type"))
    for key in HEAP_KEYS:
        assert row[key] == printed_value(event.get(key), 0), key
    for key in "pointer_free", "carried", "earlier", "unconfirmed":
        assert row[key] == event.get(key, False), key
    assert math.isclose(row["weight"] or 1, event.get("weight", 1))
    assert (None if row["data"] is None else row["data"].hex()) == event.get("data")
    if event["kind"] == "regular":
        assert row["params"] == list(event["fields"].values())
        return
    for key, value in event.get("fields", {}).items():
        names = [name.replace("\ufffd", "\\xfe") for name in (f"{key}_text", f"field_{key}", key)]
        found = next((row[name] for name in names if row.get(name) is not None), None)
        wanted = printed_value(value, found)
        wanted = float(wanted) if isinstance(found, float) else wanted
        assert as_text(found) == wanted or found != found and wanted != wanted or (key, wanted) == ("amount", 2**64 - 1), key


def printed(path, *options):
    return [json.loads(line) for line in run("litl_print", "--format=jsonl", *options, path).splitlines()]


def test_events_are_those_that_litl_print_shows():
    own = ["known.litl", "gaps.litl", "sampled.litl", "old.trace", "job", "job.litl"]
    released = ["v1/compressed.litl", "v1/job.litl", "v1/killed.litl", "v1/mixed.litl", "v1/ungathered", "v2/io.litl", "v4/cut-calls.litl"]
    for path in [*(TRACES / name for name in own), *(FORMATS / name for name in released), *made()[:2]]:
        trace = litl.open(path)

        def by_thread(event):
            return event["pid"] or 0, event["tid"], event["time_ns"]

        ours, theirs = sorted(rows(trace, "events"), key=by_thread), sorted(printed(path), key=by_thread)
        assert len(ours) == len(theirs) > 0, path
        for row, event in zip(ours, theirs):
            try:
                compare_event(row, event, trace.origin)
            except AssertionError as error:
                raise AssertionError(f"{path}: {row} is not {event}") from error


def test_times_count_from_where_the_commands_do():
    for name in "job", "old.trace":
        first = min(table(name, "events")["time_ns"].to_pylist())
        shown = next(line for line in run("litl_print", path_of(name)).splitlines() if re.match(r" *\d+\.\d{9} ", line))
        assert shown.split()[0] == f"{first / 1e9:.9f}"


def test_frames_are_those_that_litl_print_shows():
    trace, stacks = litl.open(TRACES / "known.litl"), {}
    for frame in rows(trace, "frames"):
        stacks.setdefault(frame["stack"], []).append(
            (frame["function"], frame["file"], frame["line"], frame["library"], hex(frame["offset"]), frame["inlined"] or None))
    ours = Counter(tuple(stacks[event["stack"]]) for event in rows(trace, "events") if event["stack"])
    keys = "function", "file", "line", "module", "offset", "inlined"
    theirs = [event["stack"] for event in printed(TRACES / "known.litl", "--stacks") if "stack" in event]
    assert ours and ours == Counter(tuple(tuple(map(frame.get, keys)) for frame in stack) for stack in theirs)


def test_random_spans_are_as_a_naive_model_has_them():
    spans, open_spans, previous = [], [], 0
    for event in table("random.litl", "events").select(["kind", "name", "time_ns", "number", "label"]).to_pylist():
        time, fields = event["time_ns"], {key: event[key] for key in ("number", "label") if event[key] is not None}
        if open_spans:
            open_spans[-1]["exclusive_ns"] += time - previous
        previous = time
        if event["kind"] == "begin":
            spans.append({"name": event["name"], "start_ns": time, "end_ns": None, "exclusive_ns": 0, "span": len(spans)})
            spans[-1] |= {"depth": len(open_spans), "parent": open_spans[-1]["span"] if open_spans else None}
            spans[-1] |= {"number": None, "label": None} | fields
            open_spans.append(spans[-1])
        elif event["kind"] == "end":
            place = next((i for i in reversed(range(len(open_spans))) if open_spans[i]["name"] == event["name"]), None)
            if place is not None:
                open_spans.pop(place).update(fields, end_ns=time)
    for span in open_spans:
        span["exclusive_ns"] = None
    assert max(span["depth"] for span in spans) > 300 and open_spans and any(span["label"] for span in spans)
    assert table("random.litl", "spans").select(list(spans[0])).sort_by("span").to_pylist() == spans


def test_spans_add_up_to_the_profile():
    for path in [*(TRACES / name for name in ("known.litl", "job", "gaps.litl", "lossy.litl")), FORMATS / "v2/calls.litl", FORMATS / "v2/io.litl"]:
        calls, exclusive, unended = Counter(), Counter(), Counter()
        for span in rows(path, "spans"):
            key = as_text(span["name"]), span["module"]
            calls[key] += span["calls"]
            exclusive[key] += span["exclusive_ns"] or 0
            unended[key] += span["end_ns"] is None
        regions = {(region["name"], region["module"]): region for region in answer("litl_profile", "flat", path)["regions"]}
        assert calls and set(calls) == {key for key, region in regions.items() if region["calls"]}, (calls, list(regions))
        for key in calls:
            assert (calls[key], unended[key]) == (regions[key]["calls"], regions[key]["unended"]), (path, key)
            assert unended[key] or exclusive[key] == regions[key]["exclusive_ns"], (path, key)


def test_blocks_add_up_to_litl_heaps_sites():
    for path in [*(TRACES / name for name in ("known.litl", "gaps.litl", "sampled.litl")), FORMATS / "v3/heap.litl", *made()[1:]]:
        trace = litl.open(path)
        places = {row["stack"]: row["site"] for row in rows(trace, "stacks")}
        first = rows(trace, "processes")[0]["kept_from_ns"] or 0
        blocks = table(trace, "blocks").select(["stack", "size", "weight", "start_ns", "end_ns"]).to_pylist()
        for by in "live", "allocated":
            ours, theirs = Counter(), Counter()
            for block in blocks:
                if block["end_ns"] is None if by == "live" else block["start_ns"] >= first:
                    ours[places.get(block["stack"], "(no stack)")] += int(block["size"] * block["weight"] + 0.5)
            for site in answer("litl_heap", "top", f"--by={by}", "-n0", path)["sites"]:
                theirs[site["site"]] += site["live_bytes" if by == "live" else "bytes_allocated"]
            assert +ours and +ours == +theirs, (path, by, ours, theirs)


def test_messages_of_a_cut_keep_their_partners():
    def ends(path):
        return {(row["sender"], row["send_start_ns"], row["receive_start_ns"]) for row in rows(path, "messages") if row["status"] == "matched"}

    run("litl_cut", "--from=281.5ms", "--until=281.52ms", "-o", "part.litl", FORMATS / "v2/calls.litl")
    assert 50 < len(ends("part.litl")) and ends("part.litl") < ends(FORMATS / "v2/calls.litl")
