"""The rate of litl_convert beside babeltrace2's, its memory, and libotf2's share of its time."""

import os
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

from allocations import execute, recorded, storm
from rig import HERE, Figures, Rig, heading, in_turn, measure, row

EVENTS = 5_000_000
FORMATS = ("perfetto", "chrome", "otf2", "ctf", "paje", "litl-0.1")
PROFILES = ("pprof", "folded")
# The C library's allocator and the outputs' buffers may differ by this much between two runs.
FLAT_BYTES = 2 << 20


def record(rig: Rig, events: int) -> Path:
    rig.remove("phases")
    command = [str(rig.programs["phases"].path), str(rig.trace("phases")), str(events)]
    subprocess.run(command, env=rig.environment("phases"), check=True)
    return rig.trace("phases")


def convert(rig: Rig, name: str, trace: Path, keep: bool = False, wrapper: tuple[str, ...] = ()) -> Figures:
    rig.remove(name)
    output = rig.trace(name)
    command = [*wrapper, str(rig.programs["convert"].path), "--to", name, "-o", str(output), str(trace)]
    figures = measure(rig, command, subprocess.DEVNULL)[0]
    files = [path for path in output.rglob("*") if path.is_file()] if output.is_dir() else [output]
    figures["bytes"] = sum(path.stat().st_size for path in files)
    if not keep:
        rig.remove(name)
    return figures


def count_packets(data: bytes) -> int:
    at = count = 0
    while at < len(data):
        size = shift = 0
        while not shift or data[at] & 0x80:
            at += 1
            size |= (data[at] & 0x7F) << shift
            shift += 7
        at += 1 + size
        count += 1
    return count


def rates(rig: Rig) -> None:
    heading(f"litl_convert on {EVENTS // 10**6} M events, as a multiple of the rate at which babeltrace2 reads them")
    trace, source = record(rig, EVENTS), rig.folder / "source.ctf"
    convert(rig, "ctf", trace, keep=True)
    rig.trace("ctf").rename(source)
    counted = measure(rig, ["babeltrace2", str(source), "-c", "sink.utils.counter", "-p", "step=+0"])[1]
    convert(rig, "perfetto", trace, keep=True)
    packets = count_packets(rig.trace("perfetto").read_bytes())
    if not re.search(rf"\b{EVENTS} Event messages", counted) or not EVENTS < packets < EVENTS * 1.01:
        raise SystemExit(f"of {EVENTS} events, perfetto has {packets} packets, and ctf:\n{counted}")
    jobs = {name: partial(convert, rig, name, trace) for name in FORMATS}
    jobs["peer"] = lambda: measure(rig, ["babeltrace2", "-o", "dummy", str(source)])[0]
    jobs["hollow"] = partial(jobs["otf2"], wrapper=("env", f"LD_PRELOAD={rig.programs['hollow'].path}"))
    results = in_turn(jobs, 5)
    peer, hollow = results.pop("peer")["wall"], results.pop("hollow")
    shutil.rmtree(source)
    row("babeltrace2 -o dummy", f"{peer * 1e9 / EVENTS:.0f} ns an event")
    for name, got in results.items():
        text = f"{got['wall'] * 1e9 / EVENTS:.0f} ns, {peer / got['wall']:.1f}x; {got['bytes'] / EVENTS:.0f} bytes"
        row(name, text, "5x", peer / got["wall"] >= 5 if name in ("perfetto", "ctf") else None)
    if hollow["bytes"] > results["otf2"]["bytes"] / 100:
        raise SystemExit("otf2 writes events through a call that hollow_otf2.c lacks")
    share = 100 * (1 - hollow["wall"] / results["otf2"]["wall"])
    row("otf2, time inside libotf2", f"{share:.0f}%", "over half", share > 50)


def memory(rig: Rig) -> None:
    heading("Resident memory of litl_convert, at ten times the events")
    sizes: dict[str, list[float]] = {name: [] for name in FORMATS + PROFILES}
    for events in (EVENTS // 5, EVENTS * 2):
        trace = record(rig, events)
        execute(rig, recorded(rig, storm(rig, 2, events // 4)))
        for name, found in sizes.items():
            found.append(convert(rig, name, rig.trace("record") if name in PROFILES else trace)["resident"])
    for name, (few, many) in sizes.items():
        row(name, f"{few / 2**20:.1f} to {many / 2**20:.1f} MiB", "flat", many - few <= FLAT_BYTES)
    rig.remove("record")


def cores(rig: Rig) -> None:
    events = EVENTS // 5
    heading(f"litl_convert on four processes of {events // 10**6} M events, on two cores against one, by the wall clock")
    job = rig.folder / "four"
    job.mkdir()
    for number in range(4):
        record(rig, events).rename(job / f"{number}.litl")
    ours = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    for name in FORMATS:
        jobs = {
            str(count): partial(convert, rig, name, job, wrapper=("taskset", "-c", ",".join(ours[:count])))
            for count in (1, 2)
        }
        one, two = (got["wall"] * 1e9 / (4 * events) for got in in_turn(jobs, 3).values())
        row(name, f"{one:.0f} ns on one core, {two:.0f} on two, {one / two:.2f}x", "1.7x", one / two >= 1.7)
    shutil.rmtree(job)


def run(rig: Rig) -> None:
    rig.compile("phases", "phases.c", [f"-I{HERE.parent}/src/include"], rig.programs["named"].library)
    rig.compile("hollow", "hollow_otf2.c", ["-shared", "-fPIC"])
    memory(rig)
    rates(rig)
    cores(rig)
    rig.remove("phases")
