"""What a watcher costs the program, and what a look costs the watcher as the trace grows."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Optional

from rig import HERE, ROUNDS, Figures, Rig, heading, in_turn, row

EVENTS, ALLOCATIONS = 30_000_000, 5_000_000
SHORT, LONG = 1_000_000, 200_000_000


@contextmanager
def running(command: list[str], output: int, environment: Optional[dict[str, str]] = None) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL, env=environment) as child:
        try:
            yield child
            if child.poll():
                raise SystemExit(f"{' '.join(command)} failed")
        finally:
            child.kill()


def lines_of(child: "subprocess.Popen[bytes]") -> IO[bytes]:
    assert child.stdout
    return child.stdout


def fresh_trace(rig: Rig) -> str:
    rig.remove("watch")
    rig.trace("watch").mkdir()
    return str(rig.trace("watch") / "run.litl")


def time_program(rig: Rig, is_heap: bool, neighbour: list[str]) -> Figures:
    trace = fresh_trace(rig)
    storm = [rig.tool("litl_record"), "-o", trace, str(rig.programs["storm"].path), "1", str(ALLOCATIONS)]
    command = storm if is_heap else [str(rig.programs["ticker"].path), trace, str(EVENTS)]
    with running([*neighbour, trace], subprocess.DEVNULL):
        output = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=rig.environment("ticker"))
    return {"ns": float(output.split()[1])}


def compare(rig: Rig, label: str, is_heap: bool, watchers: dict[str, list[str]]) -> None:
    """A spinning process shows what any work on another core costs the program."""
    neighbours = {"alone": ["true"], "spinning": ["sh", "-c", "while :; do :; done"]} | watchers
    results = in_turn({name: partial(time_program, rig, is_heap, words) for name, words in neighbours.items()}, ROUNDS)
    alone, floor = results["alone"]["ns"], results["spinning"]["ns"]
    for name in watchers:
        ns = results[name]["ns"]
        text = f"{ns:.1f} ns; alone {alone:.1f}, beside a spinning process {floor:.1f}"
        row(f"{label}, {name}", text, "1.05 times the latter", ns <= 1.05 * max(alone, floor))


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def peak_resident(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def look_at(rig: Rig, events: int) -> Figures:
    trace = fresh_trace(rig)
    watch = [rig.tool("litl_profile"), "watch", "--json", "--interval=200ms", trace]
    follow = [rig.tool("litl_print"), "--follow", "--format=jsonl", "--from=-20ms", trace]
    with running([str(rig.programs["ticker"].path), trace, str(events)], subprocess.PIPE, rig.environment("ticker")) as program:
        lines_of(program).readline()
        with running(watch, subprocess.PIPE) as watcher:
            screens = map(json.loads, lines_of(watcher))
            next(screen for screen in screens if not screen["behind_ns"])
            caught_up, start = cpu_seconds(watcher.pid), time.monotonic()
            for _ in range(6):
                calls = next(screens)["regions"][0]["calls"]
            share = (cpu_seconds(watcher.pid) - caught_up) / (time.monotonic() - start)
            resident = peak_resident(watcher.pid)
        if calls != events // 2:
            raise SystemExit(f"the watch has {calls} of {events // 2} spans")
        start = time.monotonic()
        with running(follow, subprocess.PIPE) as printer:
            lines_of(printer).readline()
            first = time.monotonic() - start
            times = (json.loads(lines_of(printer).readline())["time_ns"] for _ in range(50))
            delay = statistics.median(-stamp + time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW) for stamp in times)
    return {"rate": events / caught_up, "share": share, "resident": resident, "first": first, "delay": delay / 1e9}


def run(rig: Rig) -> None:
    heading("Watching: the program's time beside a watcher, and the watcher's on a long trace")
    rig.compile("ticker", "ticker.c", [f"-I{HERE.parent}/src/include"], rig.folder.parent / ".libs")
    compare(rig, "an event", False, {"watch": [rig.tool("litl_profile"), "watch"], "--follow": [rig.tool("litl_print"), "--follow"]})
    compare(rig, "malloc and free", True, {"watch": [rig.tool("litl_heap"), "watch"]})
    short, long = look_at(rig, SHORT), look_at(rig, LONG)
    rig.remove("watch")
    after = f"after {LONG // 10**6} million events"
    text = f"{100 * long['share']:.2f}% of a core; {100 * short['share']:.2f}% after 1 million"
    row(f"looking, {after}", text, "twice that", long["share"] <= 2 * short["share"])
    text = f"{long['resident'] / 2**20:.1f} MiB; {short['resident'] / 2**20:.1f} MiB after 1 million"
    row(f"memory, {after}", text, "16 MiB more", long["resident"] <= short["resident"] + (16 << 20))
    row("catching up", f"{long['rate'] / 1e6:.0f} million events a second")
    row("--follow near the end of those", f"the first line after {1000 * long['first']:.0f} ms, and each {1000 * long['delay']:.0f} ms late")
