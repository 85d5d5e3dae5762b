"""Checks run.litl against what a program has planted. Usage: expect.py FUNCTION [ARGUMENT...]"""
import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

MS = 1_000_000


def read(is_whole=True):
    """Every span and instant, in the order of their begins. Spans must nest and end."""
    done = subprocess.run(["litl_print", "--format=jsonl", "--stacks", "run.litl"], capture_output=True, text=True)
    assert not is_whole or not (done.returncode or done.stderr), done.stderr
    spans, stacks = [], defaultdict(list)
    for event in map(json.loads, done.stdout.splitlines()):
        if not event.get("name", "").startswith(("omp_", "pthread_", "thrd_", "mtx_", "cnd_", "sem_")):
            continue
        stack = stacks[event["tid"]]
        if event["kind"] == "end":
            span = stack.pop()
            assert span.name == event["name"], (span, event)
            span.end = event["time_ns"]
            span.fields.update(event.get("fields", {}))
        else:
            span = SimpleNamespace(name=event["name"], tid=event["tid"], pid=event["pid"], begin=event["time_ns"])
            span.end, span.fields, span.stack = None, event.get("fields", {}), event.get("stack", [])
            span.parent = stack[-1] if stack else None
            spans.append(span)
            if event["kind"] == "begin":
                stack.append(span)
    assert not is_whole or not any(stacks.values()), stacks
    return spans


def named(spans, name):
    return [span for span in spans if span.name == name]


def said():
    return [line.split() for line in Path("said").read_text().splitlines()]


def is_in(span, file):
    return span.stack[0]["file"].endswith(file)


def counts(*wanted):
    """Arguments such as omp_task=3; `any` is all events."""
    spans = read()
    found = Counter(span.name for span in spans) + Counter(any=len(spans))
    for name, count in (pair.split("=") for pair in wanted):
        assert found[name] == int(count), (name, found)
    teams(spans)


def teams(spans):
    """Each fork has all its members, inside the primary's time. Gives them."""
    found, latest = [], {}
    for span in sorted(spans, key=lambda span: (span.begin, span.name != "omp_fork")):
        if span.name == "omp_fork":
            assert span.fields["primary"] == span.tid
            found.append([])
            latest[span.tid, span.fields["level"]] = found[-1]
        elif span.name == "omp_parallel":
            latest[span.fields["primary"], span.fields["level"]].append(span)
    for members in filter(None, found):
        members.sort(key=lambda span: span.fields["thread"])
        assert [span.fields["thread"] for span in members] == list(range(members[0].fields["threads"])), members
        assert members[0].tid == members[0].fields["primary"]
        assert all(span.begin <= members[0].end for span in members), members
    return found


def members_end_with_primary():
    found = teams(read())
    assert found
    for members in found:
        assert all(span.end <= members[0].end for span in members), members


def imbalance(source):
    spans = read()
    line = next(i for i, text in enumerate(Path(source).read_text().splitlines(), 1) if "/* imbalance */" in text)
    found = teams(spans)
    assert [len(members) for members in found] == [3, 3, 3, 2]
    for late, (members, [elapsed]) in enumerate(zip(found, said())):
        barriers = [span for member in members for span in named(spans, "omp_barrier") if span.parent is member]
        assert len(barriers) == len(members)
        arrival = barriers[late % 3].begin
        assert arrival - members[late % 3].begin >= 30 * MS
        # The program's own clock bounds the region; the idle time after it would be 40 ms more.
        assert all(span.end - span.begin <= int(elapsed) + 5 * MS for span in members), (members, elapsed)
        assert all(span.end >= arrival for span in barriers), barriers
        assert all(is_in(span, "constructs.c") and span.stack[0]["line"] == line for span in members), members


def locks():
    """Each lock is released by the thread that has acquired it."""
    spans, holders = read(), defaultdict(list)
    for span in named(spans, "omp_critical"):
        assert is_in(span, "constructs.c")
    changes = [(span.end, span) for span in named(spans, "omp_lock_wait")]
    changes += [(span.begin, span) for span in named(spans, "omp_unlock")]
    for _, span in sorted(changes, key=lambda change: change[0]):
        held = holders[span.fields["lock"]]
        held.append(span.tid) if span.name == "omp_lock_wait" else held.remove(span.tid)
    assert len(holders) == 3 and not any(holders.values()), holders
    assert len({span.fields["lock"] for span in named(spans, "omp_critical")}) == 2


def tasks(count):
    """An untied task may have more than one span."""
    spans = read()
    parts = named(spans, "omp_task")
    assert len(parts) >= int(count), len(parts)
    assert {span.fields["task"] for span in parts} == {span.fields["task"] for span in named(spans, "omp_task_create")}
    assert all(span.parent for span in parts)


def callers(name, function):
    found = named(read(), name)
    assert found and all(function in [frame.get("function") for frame in span.stack] for span in found), found
    assert all("omp" not in span.stack[0]["module"].rsplit("/")[-1] for span in found), found


def waits():
    spans = read()
    assert len(said()) == 22
    for (name, tid, address, holder), create, join in zip(
        said(), named(spans, "pthread_create"), named(spans, "pthread_join"), strict=True
    ):
        start, wait = [span for span in spans if span.tid == int(tid)]
        assert create.fields == join.fields == {"thread": int(tid)}, (create, join)
        assert start.fields == {"creator": create.tid} and start.stack[0]["function"].startswith("wait_"), start
        assert wait.name == name and wait.stack[-1]["function"].startswith("wait_"), wait
        assert int(wait.fields["object"], 16) == int(address, 16), wait
        assert wait.fields.get("holder", 0) == int(holder) and "error" not in wait.fields, wait
        others = [span for span in spans if span.tid == create.tid and wait.begin < span.begin < wait.end]
        causes = [span for span in others if span.fields.get("object") == wait.fields["object"]]
        assert len(causes) == ("wait" in name), (wait, causes)


def threads():
    spans, tids = read(), [int(tid) for [tid] in said()]
    assert [span.fields["thread"] for span in spans if span.name.endswith("_create")] == tids
    assert [span.fields["thread"] for span in named(spans, "thrd_join")] == tids[:200]


def deadlock():
    [[tid, address, holder]] = said()
    [wait] = named(read(is_whole=False), "pthread_mutex_lock")
    assert (wait.tid, wait.end, wait.fields["holder"]) == (int(tid), None, int(holder)), wait
    assert int(wait.fields["object"], 16) == int(address, 16)


def errors(name, *wanted):
    found = {span.fields.get("error") for span in named(read(), name)}
    assert found >= set(map(int, wanted)), found


globals()[sys.argv[1]](*sys.argv[2:])
