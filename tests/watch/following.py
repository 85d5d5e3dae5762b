"""litl_print --follow gives each event once, whatever becomes of the process and its files."""
import fcntl
import os
import random
import signal
import subprocess
from pathlib import Path

from live import ACTOR, LIMIT, Actor, Reader, expect_all_of, follow, in_scene, linked, recorded, say

CODED = os.path.join(os.environ["PROGRAMS"], "coded")


def ticks(events):
    return [event["fields"]["n"] for event in events if event["name"] == "tick"]


def show(actor, reader, name):
    actor.do(f"mark {name}")
    return reader.until_mark(name)


@in_scene
def test_waits_for_a_trace_and_shows_a_quiet_threads_event(scene):
    reader = follow(scene, "run.litl")
    reader.until_said("run.litl: waiting for a trace")
    actor = linked(scene)
    for number in range(3):
        actor.do("tick 1")
        reader.until(lambda event: event["fields"] == {"n": number})
    actor.end()
    expect_all_of(reader.end(), "run.litl")


@in_scene
def test_gives_busy_threads_events_once(scene):
    actor = linked(scene)
    actor.do("tick 3000", "flood 2 10")
    reader = follow(scene, "run.litl")
    for name in "abc":
        actor.do("threads 1 500")
        show(actor, reader, name)
    actor.end()
    expect_all_of(reader.end(), "run.litl")


@in_scene
def test_catches_up_in_the_order_of_time(scene):
    actor = linked(scene)
    actor.do("tick 1", "threads 3 95000", "join", "mark last")
    reader = Reader(scene, "litl_print", "--follow", "--format=csv", "run.litl", parse=lambda line: line.split(","))
    reader.until(lambda row: row[6] == "last")
    actor.end()
    header, *rows = reader.end()
    times, counts = [int(row[0]) for row in rows], {}
    assert header[0] == "time_ns" and times == sorted(times)
    for row in rows[:-1]:
        counts[row[3]] = counts.get(row[3], -1) + 1
        assert row[10] == f"n={counts[row[3]]}", row
    assert sorted(counts.values()) == [0] + [94999] * 3


@in_scene
def test_follows_children_execs_and_stacks(scene):
    reader = follow(scene, "--stacks", "run.litl")
    actor = recorded(scene)
    actor.do("keep 2 4321")
    stack = reader.until(lambda event: event.get("size") == 4321)["stack"]
    assert [frame.get("function") for frame in stack[:3]] == ["keep", "obey", "main"], stack
    actor.do("fork 5", "exec /nowhere", "tick 2", "exec", "fork 3", "keep 1 99")
    show(actor, reader, "after")
    actor.end()
    expect_all_of(reader.end(), "--stacks", "run.litl")


@in_scene
def test_follows_a_child_through_a_failed_exec(scene):
    actor = Actor(scene, "litl_record", "-o", "run.litl", "sh", "-c", f"{ACTOR}; :")
    reader = follow(scene, "run.litl")
    show(actor, reader, "before")
    actor.do("exec /nowhere")
    show(actor, reader, "after")
    actor.end()
    expect_all_of(reader.end(), "run.litl")
    assert not reader.stderr()


def gather_unseen(scene, *limit):
    actor = recorded(scene)
    reader = Reader(scene, *limit, "litl_print", "--follow", "--format=jsonl", "run.litl")
    actor.do(*["fork 2"] * 8, "exec", "tick 10")
    pid = show(actor, reader, "seen")["pid"]
    with reader.stopped():
        actor.do("tick 2000", "fork 7", "tick 5")
        os.kill(pid, signal.SIGKILL)
        assert actor.child.wait(LIMIT) and not os.path.exists("run.litl.children")
    expect_all_of(reader.end(), "run.litl")
    assert "killed by SIGKILL" in reader.stderr()


@in_scene
def test_reads_on_after_a_kill_and_gathering(scene):
    gather_unseen(scene)


@in_scene
def test_reads_on_in_the_archive_with_few_descriptors(scene):
    gather_unseen(scene, "prlimit", "--nofile=8")


@in_scene
def test_ends_when_a_linked_program_is_killed(scene):
    actor = linked(scene)
    reader = follow(scene, "run.litl")
    show(actor, reader, "seen")
    actor.do("tick 5")
    actor.child.kill()
    expect_all_of(reader.end(), "run.litl")
    assert "did not finish" in reader.stderr()


@in_scene
def test_follows_a_folder_in_which_traces_appear(scene):
    os.mkdir("job")
    Path("job/log").write_text("no trace\n" * 20)
    reader = follow(scene, "job")
    first = linked(scene, "job/first.litl")
    show(first, reader, "one")
    second = linked(scene, "job/second.litl")
    first.end()
    show(second, reader, "two")
    second.end()
    expect_all_of(reader.end(), "job")


@in_scene
def test_follows_a_trace_that_is_renamed_or_removed(scene):
    for move in lambda: os.rename("run.litl", "moved.litl"), lambda: os.remove("run.litl"):
        actor = linked(scene)
        reader = follow(scene, "run.litl")
        show(actor, reader, "before")
        move()
        actor.do("tick 1000")
        show(actor, reader, "after")
        actor.child.stdin.close()
        assert ticks(reader.end()) == list(range(1000))


@in_scene
def test_waits_for_an_event_to_be_filled_in_and_follows_new_names(scene):
    os.mkdir("away")
    actor = Actor(scene, CODED, "a.trace", "b.trace", "away/c.trace")
    reader = follow(scene, "a.trace")
    for code in 1, 2, 3, 3:
        reader.until(lambda event: event["code"] == code)
        actor.child.stdin.write(b"\n")
        actor.child.stdin.flush()
    actor.end()
    expect_all_of(reader.end(), "away/c.trace")
    assert reader.lines[1]["fields"] == {"p1": 77}


@in_scene
def test_never_shows_a_call_that_is_taken_back(scene):
    actor = recorded(scene, "--trace=functions", "--min-duration=1h")
    reader = follow(scene, "run.litl")
    actor.do("call", "flood 1 1")
    for _ in range(2):
        seen = reader.until_mark("tick")["time_ns"]
        reader.until(lambda event: event["time_ns"] > seen + 60e6)
    actor.do("return")
    actor.end()
    assert {event["name"] for event in reader.end()} & {"brief", "lasting"} == set()
    expect_all_of(reader.lines, "run.litl")


@in_scene
def test_shows_a_call_once_it_is_long_enough(scene):
    actor = recorded(scene, "--trace=functions", "--min-duration=10ms")
    reader = follow(scene, "run.litl")
    actor.do("call")
    reader.until_mark("lasting")
    actor.end()
    expect_all_of(reader.end(), "run.litl")


@in_scene
def test_shows_a_run_of_characters_once_it_is_whole(scene):
    actor = recorded(scene, "--trace=io")
    reader = follow(scene, "run.litl")
    actor.do("characters 10", "threads 1 1")
    reader.until_mark("tick")
    actor.do("characters 15")
    actor.end()
    expect_all_of(reader.end(), "run.litl")
    assert sum(event["fields"].get("count", 0) for event in reader.lines) == 25


@in_scene
def test_takes_the_filters(scene):
    actor = linked(scene)
    actor.do("mark old", "tick 5")
    first = follow(scene, "--name=tick", "run.litl")
    last = first.until(lambda event: event["fields"] == {"n": 4})["time_ns"]
    recent = follow(scene, "--from=-1ms", "run.litl")
    while not recent.lines:
        actor.do("tick 1")
        first.until_mark("tick")
    assert ticks(recent.lines)[0] >= 5
    assert ticks(follow(scene, f"--until=@{last + 100000}", "run.litl").end())[:5] == [0, 1, 2, 3, 4]
    actor.end()
    expect_all_of(first.end(), "--name=tick", "run.litl")


@in_scene
def test_prints_each_format_with_one_header(scene):
    actor = linked(scene)
    formats = {"text": 1, "csv": 1, "classic": 6}
    readers = {name: Reader(scene, "litl_print", "--follow", f"--format={name}", "run.litl", parse=str) for name in formats}
    for word in "early", "late":
        actor.do(f"mark {word}")
        for reader in readers.values():
            reader.until(lambda line: word in line)
    actor.end()
    for name, size in formats.items():
        lines, usual = readers[name].end(), say("litl_print", f"--format={name}", "run.litl")
        assert len(lines) == size + 2 and lines[:size] == usual.splitlines(True)[:size], lines
        assert say("litl_print", "--follow", f"--format={name}", "run.litl") == usual


@in_scene
def test_ends_at_a_closed_pipe_and_at_an_interrupt(scene):
    actor = linked(scene)
    actor.do("tick 1")
    piped = scene.start(["litl_print", "--follow", "run.litl"], stdout=subprocess.PIPE)
    assert b"tick" in piped.stdout.readline() + piped.stdout.readline()
    piped.stdout.close()
    assert piped.wait(LIMIT) == -signal.SIGPIPE
    reader = Reader(scene, "env", "--default-signal=INT", "litl_print", "--follow", "run.litl", parse=str)
    reader.until(lambda line: "tick" in line)
    reader.child.send_signal(signal.SIGINT)
    reader.end(-signal.SIGINT)
    actor.end()


@in_scene
def test_refuses_what_it_cannot_follow(scene):
    Path("notes").write_text("no trace\n")
    for status, words, text in (1, ["notes"], "is a text file"), (2, ["--summary", "x"], "leave out --summary"), (2, ["-oy", "x"], "redirect"):
        reader = Reader(scene, "litl_print", "--follow", *words)
        assert not reader.end(status) and text in reader.stderr(), reader.stderr()


def unclosed_copy(scene, **settings):
    """The bytes of a live trace, whose side file is then gone."""
    actor = linked(scene, "source.litl", **settings)
    actor.do("threads 2 1500", "join", "threads 1 1500", "join")
    data = Path("source.litl").read_bytes()
    actor.end()
    return data


def grow(scene, data, sizes):
    """Plays a recorder on another node, whose writes arrive in pieces."""
    with open("run.litl", "wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(data[: sizes[0]])
        reader = follow(scene, "run.litl")
        reader.until_said("out of reach")
        for start, end in zip(sizes, sizes[1:] + [len(data)]):
            file.write(data[start:end])
        reader.until_mark("tick")
    return reader


@in_scene
def test_follows_a_trace_whose_buffers_are_out_of_reach(scene):
    data = unclosed_copy(scene)
    reader = grow(scene, data, [len(data) - 3000, len(data) - 1000, len(data) - 5])
    assert sorted(ticks(reader.end(1))) == sorted(list(range(1500)) * 3)


@in_scene
def test_reports_damage_and_reads_on(scene):
    data, chance = unclosed_copy(scene), random.Random(19)
    for _ in range(2):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data) - 2000, len(data))] ^= 1 << chance.randrange(8)
        reader = grow(scene, bytes(damaged), [len(data) - 2500])
        assert len(ticks(reader.end(1))) > 3000 and "damaged" in reader.stderr(), reader.stderr()


@in_scene
def test_follows_a_ring_through_its_laps(scene):
    actor = linked(scene, LITL_RING="256K")
    reader = Reader(scene, "litl_print", "--follow", "--format=csv", "run.litl", parse=lambda line: line.split(",")[10])
    count = 0
    while "kept" not in say("litl_print", "--summary", "run.litl"):
        count += 20000
        actor.do("tick 20000")
        reader.until(f"n={count - 1}".__eq__)
    actor.end()
    assert reader.end()[1:] == [f"n={number}" for number in range(count)] and "overwritten" not in reader.stderr()


@in_scene
def test_says_what_a_ring_has_overwritten_and_goes_on(scene):
    actor = linked(scene, LITL_RING="256K")
    reader = Reader(scene, "litl_print", "--follow", "run.litl", parse=lambda line: line.split()[-1])
    actor.do("begin all", "tick 2", "mark before")
    reader.until("before".__eq__)
    with reader.stopped():
        actor.do("tick 999998")
    actor.do("mark after")
    reader.until("after".__eq__)
    actor.end()
    first = int(reader.end()[5][2:])
    assert first > 2 and reader.lines[1:] == ["all", "n=0", "n=1", "before", *(f"n={n}" for n in range(first, 1000000)), "after"]
    assert reader.stderr().count("the ring has overwritten") == 1, reader.stderr()
