"""Made-up traces that lack something, died, or have a poor clock. Usage: forged.py FUNCTION"""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

from traces import START, Event, Process, ask, expect, run, write

BASE = 0x10000000
MIB = 1 << 20
WORLD_SIZE, HAS_ROLES, START_WALL = 19, 23, 11
UNSEEN_CAUSE, UNSEEN_SUBJECT, SIGNAL, END_TIME, PEAK_RESIDENT = 1, 2, 3, 4, 5


def trace(path, *events, pid=7, **about):
    """The events are a microsecond apart, unless they have times."""
    for number, event in enumerate(events):
        event.time = event.time or START + 1000 * number
    return write(Process(pid, events=list(events), **about), path)


def alloc(address, size, *stack, time=0, heap="malloc", **details):
    return Event(time, "alloc", heap, address, size, size, stack, **details)


def free(address, time=0, **details):
    return Event(time, "free", "malloc", address, **details)


def clean(path, **about):
    return trace(path, alloc(BASE, 10, "f"), free(BASE), **about)


def command(*words):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done
    return done.stdout + done.stderr


def expect_gate(why, *words):
    """It passes if there is no reason why."""
    done = run("leaks", "--fail-over=100k", *words)
    assert done.returncode == bool(why) and why.encode() in done.stderr, (words, done)


def report_of(*words):
    command("litl_heap", "report", "-o", "out.html", *words)
    return json.loads(re.search(r'id="data">(.*?)</script>', Path("out.html").read_text(), re.S)[1])


def gates():
    expect_gate("", clean("whole.litl"))
    expect_gate("events were lost", clean("lost.litl", lost=1))
    expect_gate("recording was paused", trace("paused.litl", alloc(BASE, 1), Event(0, "event", "recording_paused")))
    expect_gate("did not finish", clean("killed.litl", is_finished=False))
    expect_gate("leaves room for a leak", clean("coarse.litl", sample=MIB))
    expect_gate("", clean("fine.litl", sample=1024))
    expect_gate("no allocation passes", "--thread=nobody", "whole.litl")
    expect_gate("no allocations", trace("empty.litl", Event(0, "event", "step")))
    clean("other.litl", pid=8)
    expect_gate("", "--pid=8", "lost.litl", "other.litl")
    expect_gate("events were lost", "lost.litl", "other.litl")
    expect(ask("diff", "lost.litl", "other.litl"), dict(complete=False, missing=["lost_events"]))


def unseen_things():
    words = "a program ran untraced: ./solve\x1b"
    clean("parent.litl", outcome=[(UNSEEN_CAUSE, 1), (UNSEEN_SUBJECT, "./solve\x1b"), (UNSEEN_CAUSE, 99), (UNSEEN_SUBJECT, "x")])
    clean("child.litl", pid=8)
    command("litl_merge", "-o", "merged.litl", "parent.litl", "child.litl")
    command("litl_split", "-d", "parts", "merged.litl")
    for given in ["parent.litl"], ["merged.litl"], ["parts"], ["--pid=8", "merged.litl"]:
        expect_gate("was not traced", *given)
        got = ask(*given)
        expect(got, dict(complete=False, missing=["unseen"]))
        assert words + "." in got["notes"] and len(got["notes"]) >= 2, got["notes"]
    assert run("merged.litl").stdout.startswith(b"Alert: the trace is incomplete")
    assert "the trace is incomplete" in report_of("merged.litl")["alerts"][0]
    for line in "litl_print", "litl_print --summary", "litl_convert -o out.json", "litl_convert -o out.folded":
        text = command(*line.split(), "merged.litl")
        assert words[:-1] in text and "\x1b" not in text, (line, text)
    assert [{"why": words}] == [event["args"] for event in timeline("merged.litl") if "incomplete" in event["name"]][:1]

    clean("pool.litl", outcome=[(UNSEEN_CAUSE, 3), (UNSEEN_SUBJECT, "libpool.so")])
    expect_gate("was not traced", "pool.litl", "child.litl")
    expect_gate("", "--pid=8", "pool.litl", "child.litl")
    expect_gate("", clean("calls.litl", outcome=[(UNSEEN_CAUSE, 5), (UNSEEN_SUBJECT, "libmpi.so")]))
    expect_gate("the trace is incomplete", trace("none.litl", outcome=[(UNSEEN_CAUSE, 1), (UNSEEN_SUBJECT, "./asan")]))


def members_cut_off():
    """An archive that ends between two members has no damaged process to tell of it."""
    command("litl_merge", "-o", "one.litl", clean("a.litl"))
    command("litl_merge", "-o", "two.litl", "a.litl", clean("b.litl", pid=8))
    Path("cut.litl").write_bytes(Path("two.litl").read_bytes()[:Path("one.litl").stat().st_size])
    assert subprocess.run(["litl_merge", "-o", "mended.litl", "cut.litl"], capture_output=True).returncode == 1
    expect_gate("cut.litl was damaged", "mended.litl")


def missing_ranks():
    paths = [clean(f"r{rank}.litl", pid=rank + 1, rank=rank, about=[(WORLD_SIZE, 6)]) for rank in range(6)]
    expect_gate("", *paths)
    expect_gate("ranks are missing", *paths[:-1])
    some = [paths[1], paths[4]]
    assert "ranks 0,2-3,5 of 6 are missing" in ask(*some)["notes"][0]
    assert "rank 2 of 6 is missing" in ask("--rank=1-2", *some)["notes"][0]
    assert "ranks 0,2-3,5 of 6" in command("litl_print", "--summary", *some)
    assert "ranks 0,2-3,5 of 6" in command("litl_convert", "-o", "out.json", *some)
    expect_gate("", "--rank=1,4", *some)
    trace("r5.litl", Event(0, "event", "step"), pid=6, rank=5, about=[(WORLD_SIZE, 6), (HAS_ROLES, 1)])
    expect_gate("ranks are missing", *paths)


def deaths():
    def rank(number, signal, after, *events):
        outcome = [(SIGNAL, signal), (END_TIME, START + after), (PEAK_RESIDENT, (100 + number) * MIB)]
        return trace(f"r{number}.litl", alloc(BASE, MIB, "f", time=START), *events, pid=number + 1, rank=number,
                     is_finished=False, outcome=outcome)

    late = alloc(BASE + MIB, MIB, "g", time=START + 10**9)
    failures = [alloc(0, size << 30, "grow", "solve") for size in (3, 12)]
    paths = [rank(number, 15, 3 * 10**9 + number) for number in range(4)] + [rank(4, 9, 2 * 10**9, *failures, late)]
    got = ask(*paths)
    expect(got["deaths"][0], dict(rank=4, signal=9, signal_name="SIGKILL", time_ns=2 * 10**9, peak_resident_bytes=104 * MIB))
    # The others hold their blocks until they die, long after their last events.
    expect(got, dict(death_count=5, peak_bytes=6 * MIB, peak_resident_bytes=104 * MIB, sum_of_resident_peaks=510 * MIB))
    expect(got["failures"][0], dict(largest_bytes=12 << 30, failures=2))
    expect([frame["function"] for frame in got["failures"][0]["stack"]], ["grow", "solve"])
    first = "rank 4 (pid 5 on node) was killed by SIGKILL after 2.000 s; its resident memory peaked at 104.0 MiB."
    lines = run(*paths).stdout.decode().splitlines()
    expect(lines[0], "Alert: " + first)
    assert "2 more processes were killed" in lines[3] and "the largest of 12.0 GiB" in lines[4], lines
    assert "solve at solve.c:7" in lines[8] and len(got["alerts"]) == 5, lines
    expect(report_of(*paths), dict(alerts=got["alerts"]))
    summary = command("litl_print", "--summary", *paths)
    assert "5, first rank 4 pid 5, killed by SIGKILL after 2.000 s" in summary and "2 allocations of up to 12.0 GiB" in summary
    expect([event["ts"] for event in timeline(*paths) if event["name"] == "killed by SIGKILL"], [2e6])
    expect(ask(clean("whole.litl")), dict(alerts=[], deaths=[], failures=[]))


def handovers(chance, time_of):
    """Threads free each other's blocks at a few addresses. Gives the events and the live bytes."""
    events, live = [], set()
    for step in range(900):
        address, thread = BASE + 64 * chance.randrange(8), chance.randrange(3)
        time = time_of(step, thread)
        events.append(free(address, time, thread=thread) if address in live else alloc(address, 50, time=time, thread=thread))
        live ^= {address}
    return events, 50 * len(live)


def clocks():
    for seed, (clock, time_of) in enumerate([
            ("none", lambda step, thread: START),
            ("thread_cputime", lambda step, thread: START + step * (thread + 1)),
            ("realtime", lambda step, thread: START + step - 200 * (step > 450)),
            ("custom", lambda step, thread: START + step // 40)]):
        events, live = handovers(random.Random(seed), time_of)
        got = ask(trace("t.litl", *events, clock=clock))
        expect(got, dict(double_frees=0, unmatched_frees=0, missed_frees=0, bytes_used=live, missing=["order"]), clock)
        expect(got["frees"], sum(event.kind == "free" for event in events), clock)
        expect_gate("does not order", "t.litl")
    events, live = handovers(random.Random(0), lambda step, thread: START + step)
    expect(ask(trace("t.litl", *events, clock="realtime")), dict(complete=True, bytes_used=live))
    expect(ask(clean("t.litl", clock="none")), dict(complete=True))


def equal_times():
    """Of equal times, the lower thread's event is read first, which here is always the wrong one."""
    events = [alloc(BASE, 10, thread=1, time=START), free(BASE, START + 1, thread=1), alloc(BASE, 20, time=START + 1),
              free(BASE, START + 2), alloc(BASE, 30, thread=1, time=START + 3), free(BASE, START + 3),
              alloc(BASE, 40, time=START + 4)]
    wanted = dict(complete=True, double_frees=0, unmatched_frees=0, missed_frees=0, frees=3, bytes_used=40)
    expect(ask(trace("t.litl", *events)), wanted)
    twice = [free(BASE, START + 5), free(BASE, START + 6), alloc(BASE, 50, thread=1, time=START + 7)]
    expect(ask(trace("t.litl", *events, *twice)), dict(double_frees=1, bytes_used=50, finding_kind="double_free"))


def moved_sites():
    def changes(old, new):
        for path, sites in ("old.litl", old), ("new.litl", new):
            trace(path, *(alloc(BASE + MIB * line, size, f"f@{line}", "main") for line, size in sites.items()))
        return {(site["line"], site["bytes_before"], site["bytes_after"]) for site in ask("diff", "old.litl", "new.litl")["sites"]}

    expect(changes({10: 100, 11: 200}, {11: 100, 12: 200}), set())
    expect(changes({10: 100, 11: 200}, {11: 150, 12: 250}), {(11, 100, 150), (12, 200, 250)})
    expect(changes({10: 100, 11: 200}, {10: 70, 11: 100, 12: 200}), {(10, 0, 70)})
    expect(changes({10: 100, 11: 200, 12: 300}, {10: 200, 11: 300, 12: 400}), {(10, 100, 0), (12, 0, 400)})
    expect(changes({10: 100}, {12: 30, 15: 50}), {(10, 100, 0), (12, 0, 30), (15, 0, 50)})


def peaks():
    for path, size in ("old.litl", MIB), ("new.litl", 5 * MIB):
        trace(path, alloc(BASE, size, "f"), free(BASE))
    got = ask("diff", "old.litl", "new.litl")
    expect(got, dict(sites=[], peak_bytes_before=MIB, peak_bytes_after=5 * MIB, peak_bytes_change=4 * MIB))
    expect(got["peak_sites"][0], dict(function="f", bytes_change=4 * MIB))
    assert "Peak bytes: +4.0 MiB, from 1.0 MiB to 5.0 MiB" in command("litl_heap", "diff", "old.litl", "new.litl")


def timeline(*words):
    command("litl_convert", "-o", "out.json", *words)
    return json.loads(Path("out.json").read_text())["traceEvents"]


def windows():
    """Two threads set one counter. The other process has died in a span before the window."""
    trace("a.litl", Event(0, "begin", "outer"), Event(0, "counter", "level", size=1), alloc(BASE, 64),
          Event(0, "counter", "level", size=3, thread=1), Event(0, "counter", "level", size=2),
          Event(START + 10**6, "end", "outer"))
    trace("b.litl", Event(0, "begin", "dead"), alloc(BASE, 32), pid=8, is_finished=False)
    events = [event for event in timeline("--from=100us", "--until=200us", "a.litl", "b.litl") if event["ph"] != "M"]
    expect([(event["ph"], event["ts"], event.get("args", {}).get("value")) for event in events],
           [("B", 100, None), ("C", 100, 2), ("C", 100, 64), ("E", 200, None)])
    expect([event for event in timeline("--from=2ms", "a.litl") if event["ph"] != "M"], [])


def dates():
    path = clean("t.litl", about=[(START_WALL, 1_700_000_000_250_000_000)])
    timeline(path)
    expect(json.loads(Path("out.json").read_text())["otherData"]["start_date"], "2023-11-14T22:13:20.250000000Z")
    for name, reader in [("out.otf2", "env TZ=UTC otf2-print -G"), ("out.ctf", "babeltrace2 --clock-gmt --clock-date")]:
        command("litl_convert", "-o", name, path)
        text = command(*reader.split(), name)
        assert "2023-11-14 22:13:20.25" in text, text


globals()[sys.argv[1]]()
