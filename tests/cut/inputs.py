"""Cuts of other kinds of input: jobs, older formats, LiTL's files, rings and damaged traces."""

import glob
import itertools
import os
import random
import resource
import shutil
import struct
import subprocess
import sys

from compare import (ask, check_events, check_heap, check_spans, choose_window, cut, events_of, open_begins, record,
                     run, same, window_of)

SOURCE = os.environ["LITL_SOURCE"]
SAMPLES = SOURCE + "/tests/formats/"


def windows(trace, count, *filters):
    events, chance = events_of(trace, *filters), random.Random(1)
    for _ in range(count):
        start, end = choose_window(chance, events)
        yield cut(trace, *filters, *window_of(start, end)), events, start, end


def test_cuts_a_job_on_the_common_timeline():
    """Two of its ranks had a clock that was 3 s ahead and 100 ppm fast."""
    trace = SAMPLES + "v1/job.litl"
    for filters in ([], ["--rank=2"]):
        for part, events, start, end in windows(trace, 2, *filters):
            check_events(part, events, start, end)
            rows = [run("litl_print", *words, *window_of(start, end)).stdout for words in ([part], [*filters, trace])]
            same(*([row.split()[0] for row in each.splitlines()] for each in rows), "times since the start")
    assert run("litl_print", "--topology=xml", part).stdout == open(SAMPLES + "v1/job.xml").read()


def test_keeps_the_pairs_of_messages_or_says_that_it_cannot():
    trace = SAMPLES + "v2/calls.litl"
    for part, events, start, end in windows(trace, 2):
        kept = events_of(part, *window_of(start, end))
        same(kept, [each for each in events if start <= each["time_ns"] < end], "events")
        check_spans(part, trace, *window_of(start, end))
        same(ask("litl_profile", "matrix", part)["pairs"], ask("litl_profile", "matrix", *window_of(start, end), trace)["pairs"])
    assert not ask("litl_profile", "matrix", cut(trace, "--name=MPI_Sendrecv"))["complete"]
    assert ask("litl_profile", "flat", cut(trace, "--name=step"))["complete"]


def test_tells_of_a_cut_by_its_window():
    """Its carried events lie outside that."""
    part = SAMPLES + "v4/cut-calls.litl"
    assert "duration         14.387 us" in run("litl_print", "--summary", part).stdout
    assert "filters" not in run("litl_convert", "--to=chrome", "-o", "-", part).stderr


def test_keeps_the_waits_of_threads():
    run(os.environ["CC"], "-g", "-pthread", "-o", "lock", SOURCE + "/examples/lock.c")
    run("litl_record", "--trace=pthread,cpu", "-o", "lock.litl", "./lock")
    times = [event["time_ns"] for event in events_of("lock.litl")]
    window = window_of((2 * times[0] + times[-1]) // 3, (times[0] + 2 * times[-1]) // 3)
    check_spans(cut("lock.litl", *window), "lock.litl", *window, commands=("flat", "tree", "waits"))
    for start in ((part * times[0] + (5 - part) * times[-1]) // 5 for part in (1, 2, 3)):
        check_spans(cut("lock.litl", f"--from=@{start}"), "lock.litl", f"--from=@{start}", commands=["path"])
    waits = ask("litl_profile", "waits", "lock.litl")["waits"]
    waiter = next(wait["tid"] for wait in waits if wait["kind"] == "mutex")
    assert "no spans" not in run("litl_profile", "waits", cut("lock.litl", f"--thread={waiter}")).stdout


def test_cuts_the_traces_of_earlier_releases():
    for name in ("v2/io.litl", "v3/heap.litl", "v1/compressed.litl", "v1/killed.litl"):
        for part, events, start, end in windows(SAMPLES + name, 1):
            check_events(part, events, start, end)
            same(*(events_of(each, "--stacks", *window_of(start, end)) for each in (part, SAMPLES + name)), name)


def test_reads_the_cuts_of_version_4():
    """They are from these two, which are frozen too."""
    heap, calls = window_of(25660446155339, 25660446231883), window_of(17164659040887, 17164659055284)
    same(*(events_of(SAMPLES + each, "--stacks", *heap) for each in ("v4/cut-heap.litl", "v3/heap.litl")))
    check_heap(SAMPLES + "v4/cut-heap.litl", SAMPLES + "v3/heap.litl", 25660446155339, 25660446231883)
    check_spans(SAMPLES + "v4/cut-calls.litl", SAMPLES + "v2/calls.litl", *calls, commands=["flat"])
    # Only the cut has the names of its frames.
    assert "MPI_Sendrecv, from step at calls.c:8" in run("litl_profile", "tree", SAMPLES + "v4/cut-calls.litl").stdout
    same(*(ask("litl_profile", "matrix", *calls, SAMPLES + each)["pairs"] for each in ("v4/cut-calls.litl", "v2/calls.litl")))


def test_cuts_litl_files_of_every_layout():
    subprocess.run([sys.executable, SOURCE + "/tests/fuzz/legacy_seeds.py", "."], check=True)
    for trace in (f"layout-{number}" for number in (0, 5, 11, 14)):
        for filters in (window_of(105, 205), ["--name=2-3", "--from=7ns"]):
            part = cut(trace, *filters)
            same(events_of(part), events_of(trace, *filters), trace, filters)
            assert run("litl_print", part).stdout == run("litl_print", *filters, trace).stdout
    same(events_of(cut(SAMPLES + "v1/mixed.litl")), events_of(SAMPLES + "v1/mixed.litl"))


def test_stores_names_so_that_the_program_is_not_needed():
    shutil.copy(os.environ["LITL_BUILD"] + "/tests/cut/wander", "gone")
    run("litl_record", "-o", "named.litl", "./gone", 1, 300, "heaps", "--password=sesame")
    named, bare = cut("named.litl", "--from=-1h"), cut("named.litl", "--no-symbolize", name="bare.litl")
    os.remove("gone")
    assert "change_blocks" in run("litl_print", "--stacks", named).stdout
    assert "change_blocks" not in run("litl_print", "--stacks", bare).stdout
    assert 1 == open(named, "rb").read().count(b"change_blocks") < len({
        frame["offset"] for event in events_of(named, "--stacks") for frame in event.get("stack", ())
        if frame.get("function") == "change_blocks"})
    for chosen, has_it in (("--name=malloc", True), ("--name=span-*", False)):
        again = cut(named, chosen, name="again.litl")
        same(events_of(again, "--stacks"), events_of(named, "--stacks", chosen))
        assert (b"change_blocks" in open(again, "rb").read()) == has_it
    assert b"sesame" in open("named.litl", "rb").read() and b"sesame" not in open(named, "rb").read()


def test_leaves_out_a_secret_that_the_program_has_overwritten():
    trace = record("retitled.litl", 1, 10, "retitle", "--password=sesame")
    assert b"sesame" in open(trace, "rb").read() and b"sesame" not in open(cut(trace), "rb").read()
    assert "1 10 retitle ..." in run("litl_print", "--summary", "part.litl").stdout


def test_copies_the_chunks_that_lie_within_the_window():
    trace = record("copied.litl", 1, 20000)
    events, data = events_of(trace), open(trace, "rb").read()
    part = open(cut(trace, *window_of(events[2000]["time_ns"], events[-2000]["time_ns"])), "rb").read()
    bodies = [chunk[84:] for chunk in part.split(b"\xc7LNK") if chunk.startswith(b"\1\0")]
    assert len(bodies) > 50 and sum(body not in data for body in bodies) <= 6


def test_names_damage_and_marks_the_cut():
    data = bytearray(open(record("sound.litl", 1, 20000), "rb").read())
    data[data.index(b"\xc7LNK\1\0", len(data) // 4) + 100] ^= 1
    open("damaged.litl", "wb").write(data)
    start = events_of("sound.litl")[-1000]["time_ns"]
    assert run("litl_cut", f"--from=@{start}", "-o", "marked.litl", "damaged.litl", status=1).stderr.count("fails its checksum") == 1
    assert not ask("litl_profile", "flat", "marked.litl")["complete"]
    same(*(events_of(each, f"--from=@{start}") for each in ("marked.litl", "sound.litl")))


def test_refuses_what_cannot_be_meant():
    trace = record("refused.litl", 1, 3000, "pauses")
    assert events_of(trace, "--name=recording_paused")
    open("notes.txt", "w").write("mine\n")
    for status, words, message in [
        (2, [trace], "name the trace to write with -o"),
        (2, ["-o", "out"], "name the traces to cut"),
        (1, ["-o", trace, trace], "refused.litl"),
        (1, ["-o", "notes.txt", trace], "notes.txt"),
        (1, ["--from=2s", "--until=1s", "-o", "out", trace], "--from is not before --until"),
        (1, ["--from=100h", "-o", "out", trace], "nothing from that time"),
        (1, ["--rank=7", "-o", "out", trace], "no process passes"),
        (1, ["--thread=nobody", "-o", "out", trace], "no thread passes"),
        (1, ["--name=nothing", "-o", "out", trace], "no event passes"),
        (1, ["-o", "out", SAMPLES + "v4/summary.litl"], "is a summary, and cutting needs a full trace"),
    ]:
        assert message in run("litl_cut", *words, status=status).stderr, words
    assert not os.path.exists("out") and open("notes.txt").read() == "mine\n" and events_of(trace)


def ring_of(name, *features, steps=120000):
    return record(name, 1, steps, *features, settings={"LITL_RING": "128K"})


def start_of(trace):
    refusal = run("litl_profile", "flat", "--until=1ns", trace, status=1).stderr
    return int(refusal.partition("its first time is @")[2])


def without_times(events):
    return [(each["kind"], each["name"], each.get("size"), each.get("fields")) for each in events]


def test_a_ring_is_the_end_of_the_whole_run():
    """The seed alone decides the events and their order."""
    whole = events_of(record("whole.litl", 1, 120000, "heaps", "kill"))
    ring = ring_of("ring.litl", "heaps", "kill")
    events, start = events_of(ring), start_of(ring)
    kept = [each for each in events if each["time_ns"] >= start]
    assert 1000 < len(kept) < len(whole) // 2
    same(without_times(kept), without_times(whole[-len(kept):]))
    same(*(ask("litl_heap", "stats", "--heap=pool", each)["bytes_used"] for each in (ring, "whole.litl")))
    same(*(sorted(name for *_, name in open_begins(events_of(cut(each, "--from=-1ns")))) for each in (ring, "whole.litl")))
    start, end = choose_window(random.Random(1), kept)
    part = cut(ring, *window_of(start, end))
    same(events_of(part, *window_of(start, end)), [each for each in kept if start <= each["time_ns"] < end])
    check_spans(part, ring, *window_of(start, end))
    check_heap(part, ring, start, end, heaps=["pool"])
    run("litl_merge", "-o", "merged.litl", ring)
    same(events_of("merged.litl"), events)
    same(events_of(cut(ring)), events)


def test_shows_an_event_once_though_its_buffer_now_gives_another_time():
    """Its main thread has been quiet since it began the span "whole"."""
    libraries = os.environ["LITL_BUILD"] + "/.libs"
    run(os.environ["CC"], "-pthread", "-o", "counting", f"-I{SOURCE}/src/include", SOURCE + "/tests/ring/programs/counting.c",
        f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-llitl")
    run("./counting", 1, 100000, "kill", status=-9, settings={"LITL_RING": "128K"})
    with open(*glob.glob("run.litl.*.buffers"), "r+b") as side:
        for scale, piece in itertools.product(range(2), range(48)):
            place = 64 + scale * (8 + 48 * 24) + 8 + 24 * piece + 8  # its time; see format/side.h
            (time,) = struct.unpack("q", os.pread(side.fileno(), 8, place))
            os.pwrite(side.fileno(), struct.pack("q", time - 5), place)
    begins = [event for event in events_of("run.litl", "--name=whole") if event["kind"] == "begin"]
    assert [event.get("carried") for event in begins] == [True]


def test_a_damaged_ring_gives_the_rest():
    ring = ring_of("closed.litl")
    data, start = open(ring, "rb").read(), start_of(ring)
    events = {str(each) for each in events_of(ring, f"--from=@{start}")}
    # Its log, and the chunks that complete its checkpoints, of which only the oldest is needed.
    places = [data.index(b"\xc7LNK\1\0", len(data) // 2) + 100, *(at + 25 for at in range(len(data)) if data.startswith(b"\xc7LNK\x0e", at))]
    noticed = 0
    for place in places:
        open("hurt.litl", "wb").write(data[:place] + bytes([data[place] ^ 1]) + data[place + 1:])
        done = subprocess.run(["litl_profile", "flat", "--json", "hurt.litl"], capture_output=True, text=True)
        noticed += done.returncode
        assert ("are damaged" in done.stderr) == (done.returncode == 1) == ('"complete":false' in done.stdout), done.stderr
    assert noticed >= len(places) - 2
    open("short.litl", "wb").write(data[:len(data) // 2])
    assert "damaged or missing" in run("litl_print", "short.litl", status=1).stderr
    open("stateless.litl", "wb").write(data[:90] + bytes([data[90] ^ 1]) + data[91:])
    assert {str(each) for each in events_of("stateless.litl", f"--from=@{start}")} == events


def test_rings_share_one_descriptor():
    os.mkdir("many")
    for number in range(40):
        ring_of(f"many/{number}.litl", steps=10)
    done = subprocess.run(["litl_profile", "flat", "--json", "many"], capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
    assert done.returncode == 0 and '"rank_count":40' in done.stdout, done.stderr
    assert "cannot copy the ring to TMPDIR" in run("litl_print", "many/0.litl", status=1, settings={"TMPDIR": "nowhere"}).stderr
