"""Compares run.litl, in the working folder, with what the programs beside this are known to do.

Usage: checks.py FUNCTION [ARGUMENT]...
"""
import json
import os
import random
import signal
import struct
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

SLOTS, KEPT, QUIET_EVENTS, DEPTH, FIRST_SIZE = 64, 100, 50, 15, 10000


def output(*command):
    done = subprocess.run([*command, "run.litl"], text=True, capture_output=True)
    assert done.returncode == 0, (command, done.stderr)
    for word in ("incomplete", "damaged", "missing", " lost "):
        assert word not in done.stderr, done.stderr
    return done.stdout


def events(*options):
    return [json.loads(line) for line in output("litl_print", "--format=jsonl", *options).splitlines()]


def leaks():
    """The live blocks of each function, and their bytes."""
    found = json.loads(output("litl_heap", "leaks", "--json", "--limit=0"))
    blocks, sizes = Counter(), Counter()
    for leak in found["leaks"]:
        blocks[leak.get("function")] += leak["blocks"]
        sizes[leak.get("function")] += leak["bytes"]
    return {name: (blocks[name], sizes[name]) for name in blocks}


def disk():
    """The bytes of the trace and its side file."""
    return sum(path.stat().st_size for path in Path().glob("run.litl*") if path.is_file())


def state():
    """A ring file's size, base, previous lap, lap, oldest checkpoint and end."""
    with open("run.litl", "rb") as file:
        return struct.unpack("<6Q", file.read(128)[80:])


def progress():
    data = Path("progress").read_bytes()
    return struct.unpack(f"{len(data) // 8}Q", data)


def expect_run(numbers, last):
    assert numbers == list(range(last - len(numbers) + 1, last + 1)), (numbers[:3], numbers[-3:], len(numbers), last)


def counting(threads, has_heap=1, is_endless=False):
    """Each thread's steps run without a gap to its last. Gives how many were kept, and how many made."""
    done = progress()
    steps, quiet, opened, last = defaultdict(list), defaultdict(list), Counter(), {}
    for line in output("litl_print", "--format=csv").splitlines()[1:]:
        _, _, _, tid, kind, _, name, _, size, _, fields = line.split(",")[:11]
        last[tid] = size
        if name in ("step", "quiet"):
            who, number = fields.split()[:2]
            (steps if name == "step" else quiet)[int(who[4:])].append(int(number[2:]))
        elif kind in ("begin", "end") and "earlier" not in fields:
            opened[tid, name] += 1 if kind == "begin" else -1
    for who in range(1, threads + 1):
        assert steps[who] or not done[who], who
        expect_run(steps[who], done[who] + (steps[who][-1:] == [done[who] + 1]))
    assert quiet == dict.fromkeys((0, 1), list(range(1, QUIET_EVENTS + 1))), quiet
    assert set(opened.values()) <= {0, 1} and (str(done[0]), "whole") in opened, opened
    assert sum(opened.values()) >= is_endless * (1 + sum(map(bool, done[1:]))), opened
    if has_heap:
        # A thread that was stopped between an allocation and its free has one block more.
        passed = SLOTS + sum(size == "777" for tid, size in last.items() if tid != str(done[0]))
        found = leaks()
        assert found["keep_early"] == (KEPT, KEPT * 4321) and found["pass_on"] == (passed, passed * 777), (found, passed)
    return sum(map(len, steps.values())), sum(done[1:])


def wrapped(threads, has_heap=1):
    kept, made = counting(threads, has_heap)
    assert 0 < kept < made // 2, (kept, made)


def is_wrapping():
    try:
        return progress()[0] and state()[4] != state()[1]
    except (OSError, struct.error, IndexError):
        return False


def kill_once(chance, program, size, threads):
    """Kills the program alone, so that litl_record gathers the trace, or both."""
    subprocess.run("rm -rf run.litl* progress", shell=True, check=True)
    command = ["litl_record", f"--ring={size}", "-o", "run.litl", program, str(threads), "0"]
    recorder = subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True)
    try:
        deadline = time.monotonic() + 60
        while not is_wrapping():
            assert recorder.poll() is None and time.monotonic() < deadline, "it did not wrap"
            time.sleep(0.001)
        time.sleep(chance.random() * 0.01)
        if chance.random() < 0.25:
            os.kill(progress()[0], signal.SIGKILL)
            recorder.wait()
    finally:
        if recorder.poll() is None:
            os.killpg(recorder.pid, signal.SIGKILL)
    said = recorder.communicate()[1]  # the program has gone once this pipe is closed
    assert "ring" not in said, said
    assert disk() <= size, disk()
    return counting(threads, is_endless=True)


def kills(count, seed):
    chance = random.Random(seed)
    for _ in range(count):
        kill_once(chance, "counting", chance.choice((128, 256)) << 10, chance.randint(1, 4))


def tears(count, seed):
    """Kills it in each of a run of writes, which takes in the state's and a checkpoint's."""
    chance = random.Random(seed)
    for number in range(400, 400 + count):
        subprocess.run("rm -f run.litl*", shell=True, check=True)
        settings = {"LITL_RING": "128K", "TEAR": f"{number} {chance.randint(1, 15)}"}
        assert subprocess.run(["tearing", "1", "1000000"], env=os.environ | settings).returncode == -signal.SIGKILL
        assert is_wrapping()
        counting(1, False, True)


def modules(processes, *calls):
    """Only the last round of each call is left, and it has its call site."""
    found = events("--stacks")
    for name in calls:
        begins = [event for event in found if (event["name"], event["kind"]) == (name, "begin")]
        assert len(begins) == processes and not any("carried" in event for event in begins), (name, begins)
        assert all(event["stack"][0]["function"].startswith("seldom") for event in begins), begins
    assert leaks()["main"] == (processes, processes * 54321)


def stacks(kept):
    """Every block, old or new, has the very stack that its size spells out."""
    blocks = [event for event in events("--stacks", "--name=malloc") if event.get("size", 0) >= FIRST_SIZE]
    for block in blocks:
        names = [frame.get("function") for frame in block["stack"]]
        turns = [name == "right" for name in reversed(names) if name in ("left", "right")]
        assert len(turns) == DEPTH and "some_stacks" in names, block
        assert FIRST_SIZE + sum(turn << place for place, turn in enumerate(turns)) == block["size"], block
    assert kept + 100 < len(blocks) < kept * 500, len(blocks)
    assert leaks()["descend"][0] == kept


def paths(count):
    found = [event["fields"] for event in events("--name=open", "--name=write")]
    numbers = [int(fields["path"].rpartition("not-there-")[2]) for fields in found if "error" in fields]
    expect_run(numbers, count - 1)
    assert 100 < len(numbers) < count // 2, len(numbers)
    logged = [fields["path"] for fields in found if fields.get("requested") == 1]
    assert len(logged) >= len(numbers) - 1 and set(logged) == {os.path.realpath("log")}, set(logged)


def numbered(count):
    numbers = [event["fields"]["n"] for event in events("--name=visit", "--name=churn")]
    expect_run(numbers, count - 1)
    assert 20 < len(numbers) < count // 2, len(numbers)


if __name__ == "__main__":
    globals()[sys.argv[1]](*(int(word) if word.isdigit() else word for word in sys.argv[2:]))
