"""What litl_record takes from a program of many threads, and from a script of many commands."""

import shutil
import subprocess
from functools import partial

from allocations import execute, recorded
from rig import Figures, Rig, heading, in_turn, row, timed

PROGRAMS = "../tests/footprint/programs"
THREADS = 2000
CHILDREN = 200
COMMANDS = 2000
ROUNDS = 5


def under_heaptrack(command: list[str]) -> list[str]:
    return ["heaptrack", "-o", "heaptrack", *command]


def clean_up(rig: Rig) -> None:
    for path in (*rig.folder.glob("heaptrack.*"), *rig.folder.glob("record.trace*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def sizes(rig: Rig, command: list[str]) -> list[int]:
    """The line of figures that the program prints, among a tool's own."""
    lines = [line.split() for line in execute(rig, command)[1].splitlines()]
    clean_up(rig)
    return next([int(word) for word in words] for words in lines if words and all(map(str.isdigit, words)))


def threads(rig: Rig) -> None:
    heading(f"Added to each of {THREADS} threads that have allocated ten blocks")
    command = [str(rig.programs["idle"].path), str(THREADS), "10"]
    plain = sizes(rig, command)
    for label, traced in (("litl_record", recorded(rig, command)), ("heaptrack", under_heaptrack(command))):
        addresses, resident, disk, mappings = ((a - b) / THREADS for a, b in zip(sizes(rig, traced), plain))
        text = f"KiB: {addresses:.0f} addresses, {resident:.0f} resident, {disk:.0f} disk; {mappings:.2f} mappings"
        row(label, text, "100 KiB", max(addresses, resident, disk) < 100 if label == "litl_record" else None)


def children(rig: Rig) -> None:
    heading(f"Disk for each of {CHILDREN} ended children of 3,000 allocations, while the command still runs")
    for way in ("exit", "_exit", "exec", "kill", "thread-exit"):
        script = f"'{rig.programs['ending'].path}' {way} {CHILDREN} 3000; du -sk record.trace.children | cut -f1"
        each = sizes(rig, recorded(rig, ["sh", "-c", script]))[0] / CHILDREN
        row(way, f"{each:.0f} KiB", "64 KiB", each < 64)


def time_script(rig: Rig, command: list[str]) -> Figures:
    figures = timed(rig, command, stderr=subprocess.DEVNULL)
    clean_up(rig)
    return figures


def script(rig: Rig) -> None:
    heading(f"A script of {COMMANDS} short commands, to the finished file; heaptrack sees only the shell")
    for shell in ("bash", "dash"):
        command = [shell, "-c", f"i=0; while [ $i -lt {COMMANDS} ]; do /bin/true; i=$((i + 1)); done"]
        ways = {"untraced": command, "litl_record": recorded(rig, command), "heaptrack": under_heaptrack(command)}
        results = in_turn({label: partial(time_script, rig, way) for label, way in ways.items()}, ROUNDS)
        for label, got in results.items():
            ratio = got["wall"] / results["untraced"]["wall"]
            text = f"{got['wall']:.2f} s, {ratio:.2f}x; {got['cpu']:.2f} s of CPU"
            row(f"{shell}, {label}", text, "at most 2x", ratio <= 2 if label == "litl_record" else None)


def run(rig: Rig) -> None:
    for name in ("idle", "ending"):
        rig.compile(name, f"{PROGRAMS}/{name}.c", ["-fno-builtin"])
    threads(rig)
    children(rig)
    script(rig)
