"""What attaching to a running process takes from it, during and afterwards."""

import os
import random
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rig import HERE, ROUNDS, Rig, heading, row

ALL = "--trace=malloc,io,pthread,cpu"

# It answers as attached.c does, with many libraries loaded.
PYTHON = """
import asyncio, bz2, ctypes, curses, decimal, lzma, select, sqlite3, ssl, sys, time, xml.etree.ElementTree
sys.stdin.readline()
print("begun", flush=True)
longest, last = 0, time.monotonic()
while not select.select([0], [], [], 0)[0]:
    block, now = bytes(2000), time.monotonic()
    longest, last = max(longest, now - last), now
print(1e3 * longest, flush=True)
sys.stdin.read()
"""


def start(command: list[str]) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(process: "subprocess.Popen[str]", line: str) -> str:
    assert process.stdout
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def attach_command(rig: Rig, pid: int, options: list[str]) -> list[str]:
    return [str(rig.programs["record"].path), f"--attach={pid}", "--for=20ms", "-o", str(rig.trace("attach")), *options]


def attach(rig: Rig, pid: int, options: list[str]) -> None:
    done = subprocess.run(attach_command(rig, pid, options), text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def pause(rig: Rig, command: list[str], options: list[str]) -> float:
    """Of a first attach, which loads the libraries, and of its detach. Without options, of neither."""
    with start(command) as process:
        ask(process, "gap")
        attach(rig, process.pid, options) if options else time.sleep(0.05)
        return float(ask(process, ""))


def cost_afterwards(rig: Rig, attaches: bool) -> tuple[float, float]:
    with start([str(rig.programs["attached"].path)]) as process:
        before = float(ask(process, "cost"))
        ask(process, "gap")
        attach(rig, process.pid, [ALL]) if attaches else time.sleep(0.05)
        ask(process, "")
        return before, float(ask(process, "cost"))


def resident(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def await_watcher(pid: int) -> None:
    while subprocess.run(f"grep -qsx litl /proc/{pid}/task/*/comm", shell=True).returncode == 0:
        time.sleep(0.005)


def attach_often(rig: Rig, threads: int) -> None:
    """Between the attaches, another litl_record is sometimes killed at a random moment."""
    chance = random.Random(threads)
    choices = [[], [ALL], [ALL, "--call-sites", "--cpu-rate=4000"], ["--sample=16K", "--depth=4"], ["--ring=1M"], ["--summary"]]
    readable = killed = 0
    with start([str(rig.folder / "churn"), str(threads)]) as churn:
        assert churn.stdout and churn.stdout.readline() == "begun\n"
        before = resident(churn.pid)
        for number in range(100):
            attach(rig, churn.pid, chance.choice(choices))
            check = subprocess.run([str(rig.programs["print"].path), "--summary", str(rig.trace("attach"))], capture_output=True)
            readable += not check.returncode and not check.stderr and b"incomplete" not in check.stdout
            if number % 4 == 0:
                with subprocess.Popen(attach_command(rig, churn.pid, [ALL]), stderr=subprocess.PIPE) as recorder:
                    time.sleep(chance.uniform(0, 0.06))
                    recorder.kill()
                    recorder.communicate()
                killed += recorder.returncode == -signal.SIGKILL
                time.sleep(0.03)
                await_watcher(churn.pid)
        growth = resident(churn.pid) - before
        answer = churn.communicate("")[0].strip()
    is_right = not churn.returncode and answer.isdigit()
    text = f"{'right' if is_right else 'WRONG: ' + answer}; {readable} whole traces; {killed} kills; {growth:+.0f} MiB"
    row(f"100 attaches, {threads} busy thread{'s' * (threads > 1)}", text, "unharmed", is_right and readable == 100)


def run(rig: Rig) -> None:
    heading("Attaching to a running process")
    rig.compile("attached", "attached.c", [])
    subprocess.run(["c++", "-O2", "-std=c++17", "-pthread", "-o", str(rig.folder / "churn"), str(HERE / "churn.cpp"), "-ldl"], check=True)
    for name, command in ("C", [str(rig.programs["attached"].path)]), ("Python", [sys.executable, "-c", PYTHON]):
        floor = statistics.median(pause(rig, command, []) for _ in range(3))
        pauses = [pause(rig, command, [ALL]) for _ in range(ROUNDS)]
        text = f"{statistics.median(pauses):.1f} ms, at most {max(pauses):.1f}; left alone, {floor:.1f}"
        row(f"the pause, four modules, in {name}", text, "at most 50 ms", max(pauses) <= 50)

    runs = [(*cost_afterwards(rig, True), *cost_afterwards(rig, False)) for _ in range(2 * ROUNDS)]
    before, after, first, second = map(min, zip(*runs))
    change, noise = 100 * (after / before - 1), 100 * abs(second / first - 1)
    text = f"{before:.1f} ns, then {after:.1f}: {change:+.1f}%; left alone, {noise:.1f}% apart"
    row("seven calls, after the detach", text, "none measurable: 2%", change <= 2)
    for threads in 1, 4:
        attach_often(rig, threads)
    rig.remove("attach")
