"""The benchmarks of ./dev bench. Usage: run.py BUILD_FOLDER PEER_FOLDER [BENCHMARK]..."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import allocations
import application
import archives
import attach
import cluster
import convert
import cpu
import cut
import file_lock
import footprint
import fortran
import functions
import heap
import io_calls
import mpi
import page
import pages
import print_cores
import profile
import python_frames
import python_span
import ring
import ring_cost
import snapshots
import threads as threads_bench
import summary
import tables
import waits
import watch
from rig import BASELINE, HERE, ROUNDS, Figures, Program, Rig, children_cpu, heading, in_turn, row

EVENTS = 10_000_000
VALUES = ("counting", "random")
OURS = {"named": "litl.h", "packed": "0.1 macros"}
BASELINES = {f"baseline {name}": f"baseline {label}" for name, label in OURS.items() if BASELINE}
LABELS = OURS | {"old": "binary built for LiTL", "litl": "LiTL", "fxt": "FxT", "otf2": "OTF2"}


def set_up(build: Path, peer: Path) -> Rig:
    rig = Rig(build / "bench")
    shutil.rmtree(rig.folder, ignore_errors=True)
    rig.folder.mkdir()
    ours, theirs = build / ".libs", next(peer.glob("usr/lib/*/liblitl.so.0")).parent
    include = [f"-I{HERE.parent}/src/include"]
    otf2 = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"], text=True)
    rig.compile("named", "named.c", include, ours)
    rig.compile("packed", "packed.c", include, ours)
    if BASELINE:
        for name in OURS:
            rig.compile(f"baseline {name}", f"{name}.c", [f"-I{BASELINE}/src/include"], BASELINE / "build/main/.libs")
    rig.compile("litl", "packed.c", [f"-I{peer}/usr/include"], theirs)
    rig.compile("fxt", "fxt.c", ["-lfxt"])
    rig.compile("otf2", "otf2.c", otf2.split())
    rig.compile("table", "table.c", [])
    rig.programs["old"] = Program(rig.programs["litl"].path, ours)
    rig.programs["print"] = Program(build / "litl_print")
    rig.compile("storm", "storm.c", [])
    rig.programs["record"] = Program(build / "litl_record")
    rig.programs["heap"] = Program(build / "litl_heap")
    rig.programs["convert"] = Program(build / "litl_convert")
    rig.programs["their print"] = Program(peer / "usr/bin/litl_print", theirs)
    return rig


def probe(rig: Rig) -> None:
    heading("A probe into the buffer, flushes left out; the median batch has no slice of packing either")
    for values in VALUES:
        names = (*OURS, "old", "litl")
        results = in_turn({name: partial(rig.run, name, "probe", EVENTS // 2, values) for name in names})
        for name, got in results.items():
            ratio = got["ns"] / got["floor_ns"]
            text = f"{got['ns']:.1f} ns, {ratio:.2f}x a counter read of {got['floor_ns']:.1f} ns; median {got['median_ratio']:.2f}x"
            row(f"{LABELS[name]}, {values}", text, "at most 1.3x", ratio <= 1.3 if name in OURS else None)


def file(rig: Rig) -> None:
    heading("CPU and bytes per event, to the finished file")
    others = {"zstd": {"LITL_COMPRESS": "zstd"}, "portable": {"LITL_PORTABLE": "1"}}
    others["no AVX-512"] = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F"}
    for values in VALUES:
        jobs = {name: partial(rig.run, name, "file", EVENTS, values) for name in (*BASELINES, *LABELS)}
        results = in_turn(jobs | {name: partial(jobs["packed"], settings=settings) for name, settings in others.items()})
        cpu = {name: got["cpu_ns"] for name, got in results.items()}
        for name, got in results.items():
            text = f"{cpu[name]:.1f} ns, 1/{cpu['litl'] / cpu[name]:.2f} of LiTL's, {got['bytes']:.2f} bytes"
            is_met = cpu[name] <= min(cpu["litl"] / 3, cpu["fxt"], cpu["otf2"]) and got["bytes"] <= 7
            label = (LABELS | BASELINES).get(name, f"0.1 macros, {name}")
            row(f"{label}, {values}", text, "1/3, below FxT and OTF2, 7 bytes", is_met if name in OURS else None)
            if name in OURS and BASELINE:
                ours, theirs = got["past_counter_ns"], results[f"baseline {name}"]["past_counter_ns"]
                text = f"{ours:.1f} ns, {ours / theirs:.2f} of the baseline's {theirs:.1f} ns"
                row("  less the counter read", text, "0.6", ours / theirs <= 0.6)


def in_two_processes(rig: Rig, name: str) -> Figures:
    """They share no lock and no file, so what slows them is the machine."""

    def on_core(core: int) -> Figures:
        copy = f"{name} on {core}"
        rig.programs[copy] = rig.programs[name]
        return rig.run(copy, "threads", EVENTS, wrapper=["taskset", "-c", str(core)])

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(on_core, sorted(os.sched_getaffinity(0))[:2])
    return {key: (first[key] + second[key]) / 2 for key in first}


def threads(rig: Rig) -> None:
    heading("A second recording thread, on a core of its own: time per event in each, flushes included")
    for name, label in (OURS | BASELINES | {"litl": LABELS["litl"]}).items():
        jobs = {str(n): partial(rig.run, name, "threads", EVENTS, threads=n) for n in (1, 2)}
        results = in_turn(jobs | {"apart": partial(in_two_processes, rig, name)}, 2 * ROUNDS if name != "litl" else 3)
        one, two, apart = (results[key]["wall_ns"] for key in ("1", "2", "apart"))
        text = f"{one:.1f} to {two:.1f} ns, {two / one - 1:+.1%} (a second process {apart / one - 1:+.1%})"
        row(label, text, "at most 5%", two / one <= 1.05 if name in OURS else None)


def between_flushes(log: Path) -> Figures:
    """A flush blocks signals, and comes once for each segment of 128 KiB. It need not write."""
    before, _, after = log.read_text().partition("\nsync(")
    figures = {"calls": 0.0}
    for key, half in (("faults", before), ("writeback_faults", after)):
        parts = re.split(r"^getrusage.*ru_minflt=(\d+), ru_majflt=(\d+).*\n?", half, flags=re.MULTILINE)
        batches = [parts[at : at + 5] for at in range(1, len(parts) - 5, 6)]
        quiet = [batch for batch in batches if "sigprocmask" not in batch[2]]
        if not 0 < len(batches) - len(quiet) <= len(batches) / 15:
            raise SystemExit(f"{log} should show a flush in one batch of 16 at most, and at least one")
        figures[key] = sum(int(minor) + int(major) - int(a) - int(b) for a, b, _, minor, major in quiet)
        figures["calls"] += sum(batch[2].count("\n") for batch in quiet)
    return figures


def faults(rig: Rig) -> None:
    heading("Page faults and system calls between flushes, in 500,000 events")
    log = rig.folder / "strace.log"
    for backing in ("file", "populate", "touch", "malloc"):
        settings = {"LITL_BUFFER_BACKING": backing}
        rig.run("packed", "faults", 1_000_000, settings=settings, wrapper=["strace", "-v", "-o", str(log)])
        got = between_flushes(log)
        text = f"{got['faults']:.0f} faults, {got['calls']:.0f} calls; {got['writeback_faults']:.0f} faults after a writeback"
        row(backing, text, "none", got["faults"] + got["calls"] == 0)


def paused(rig: Rig) -> None:
    heading("A paused probe")
    for name, got in in_turn({name: partial(rig.run, name, "paused", 1000) for name in (*OURS, "old", "litl")}).items():
        row(LABELS[name], f"{got['ns']:.2f} ns", "at most 2 ns", got["ns"] <= 2 if name in OURS else None)


def start(rig: Rig) -> None:
    heading("Init, first probe and finalize")
    log = rig.folder / "strace.log"
    for name, got in in_turn({name: partial(rig.run, name, "start", 1) for name in (*OURS, "litl")}).items():
        rig.run(name, "start", 1, wrapper=["strace", "-o", str(log)])
        sleeps = len(re.findall(r"^(\w*sleep|p?select\w*|pause)\(", log.read_text(), flags=re.MULTILINE))
        is_met = got["ms"] <= 15 and not sleeps
        row(LABELS[name], f"{got['ms']:.2f} ms, {sleeps} sleeps", "15 ms, no sleep", is_met if name in OURS else None)


def latency(rig: Rig) -> None:
    heading("Probe latency with one counter read, flushes included: median, 99.99th percentile, maximum")
    labels = OURS | BASELINES | {"litl": LABELS["litl"]}
    results = in_turn({name: partial(rig.run, name, "latency", EVENTS // 2) for name in labels}, min(ROUNDS, 5))
    for name, got in results.items():
        text = f"{got['median_ns']:.0f} ns, {got['p9999_ns'] / 1e3:.1f} us, {got['max_ns'] / 1e3:.0f} us"
        old = results.get(f"baseline {name}")
        is_met = got["p9999_ns"] <= 5000 and (not old or got["max_ns"] <= old["max_ns"])
        row(labels[name], text, "5 us, no longer maximum" if old else "5 us", is_met if name in OURS else None)


def read(rig: Rig) -> None:
    heading("Reading and checking events, each library from its own file")
    cases = [(1, values, {}, 1.5) for values in VALUES]
    cases += [(256, "random", {}, 5), (256, "random", {"BENCH_TAKE_TURNS": "1"}, 5)]
    for count, values, settings, target in cases:
        events = EVENTS if count == 1 else 10_000
        for name in ("packed", "litl"):
            rig.run(name, "file", events, values, count, settings, keep=True)
        sources = {"named": "packed", "packed": "packed", "litl": "litl"}
        results = in_turn(
            {name: partial(rig.run, name, "read", events, values, count, trace_of=of) for name, of in sources.items()},
            5,
        )
        theirs = results["litl"]["read_ns"]
        for name, label in (("named", "litl_reader.h"), ("packed", "0.1 calls")):
            ns = results[name]["read_ns"]
            shape = f"{count} in turns" if settings else f"{count} x {values}"
            text = f"{ns:.1f} ns, {theirs / ns:.2f}x the rate of LiTL's {theirs:.1f} ns"
            row(f"{label}, {shape}", text, f"{target}x", theirs / ns >= target)
    for name in ("packed", "litl"):
        rig.remove(name)


def batches(rig: Rig) -> None:
    heading("Reading and checking one thread's events in batches")
    rig.compile("batches", "named.c", [f"-I{HERE.parent}/src/include", "-DBENCH_BATCHES"], rig.programs["named"].library)
    sources = {"batches": "packed", "litl": "litl"}
    if BASELINE:
        sources["baseline named"] = "baseline packed"
    for values in VALUES:
        for name in sources.values():
            rig.run(name, "file", EVENTS, values, keep=True)
        reading = partial(rig.run, measure="read", events=EVENTS, values=values)
        results = in_turn({name: partial(reading, name, trace_of=of) for name, of in sources.items()}, 5)
        ns, theirs = results["batches"]["read_ns"], results["litl"]["read_ns"]
        row(values, f"{ns:.2f} ns, {theirs / ns:.2f}x the rate of LiTL's {theirs:.1f} ns", "8x", theirs / ns >= 8)
        if BASELINE:
            row("  the baseline, one by one", f"{results['baseline named']['read_ns']:.2f} ns")
    for name in sources.values():
        rig.remove(name)


def time_print(rig: Rig, name: str, trace_of: str, values: str, events: int) -> Figures:
    command = [str(rig.programs[name].path), "-f", str(rig.trace(trace_of))]
    table = rig.folder / "table.txt"
    before = children_cpu()
    subprocess.run(command, env=rig.environment(name), stdout=subprocess.DEVNULL, check=True)
    discarded = children_cpu()
    with table.open("wb") as output:
        subprocess.run(command, env=rig.environment(name), stdout=output, check=True)
    written = children_cpu()
    with table.open("rb") as text:
        subprocess.run([str(rig.programs["table"].path), values, str(events)], stdin=text, check=True)
    table.unlink()
    return {"/dev/null": (discarded - before) * 1e9 / events, "a file": (written - discarded) * 1e9 / events}


def printing(rig: Rig) -> None:
    heading("litl_print -f")
    events = 1_000_000
    for values in VALUES:
        for name in ("packed", "litl"):
            rig.run(name, "file", events, values, keep=True)
        sources = {"print": "packed", "their print": "litl"}
        results = in_turn({name: partial(time_print, rig, name, of, values, events) for name, of in sources.items()}, 3)
        for place, ns in results["print"].items():
            theirs = results["their print"][place]
            text = f"{ns:.0f} ns, {theirs / ns:.1f}x the rate of LiTL's {theirs:.0f} ns"
            row(f"{values}, to {place}", text, "10x", theirs / ns >= 10)
    for name in ("packed", "litl"):
        rig.remove(name)


BENCHMARKS = {run.__name__: run for run in (probe, file, threads, faults, paused, start, latency, read, printing)}
BENCHMARKS["batches"] = batches
BENCHMARKS["file_lock"] = file_lock.run
BENCHMARKS["allocations"] = allocations.run
BENCHMARKS["python_frames"] = python_frames.run
BENCHMARKS["ring_soak"] = ring.run_soak
BENCHMARKS["ring_kills"] = ring.run_kills
BENCHMARKS["ring_cost"] = ring_cost.run
BENCHMARKS["summary"] = summary.run
BENCHMARKS["footprint"] = footprint.run
BENCHMARKS["application"] = application.run
BENCHMARKS["archives"] = archives.run
BENCHMARKS["cut"] = cut.run
BENCHMARKS["print_cores"] = print_cores.run
BENCHMARKS["heap"] = heap.run
BENCHMARKS["snapshots"] = snapshots.run
BENCHMARKS["convert"] = convert.run
BENCHMARKS["fortran"] = fortran.run
BENCHMARKS["python_span"] = python_span.run
BENCHMARKS["mpi"] = mpi.run
BENCHMARKS["mpi_ring"] = mpi.run_in_ring
BENCHMARKS["functions"] = functions.run
BENCHMARKS["cpu"] = cpu.run
BENCHMARKS["attach"] = attach.run
BENCHMARKS["profile"] = profile.run
BENCHMARKS["tables"] = tables.run
BENCHMARKS["page"] = page.run
BENCHMARKS["pages"] = pages.run
BENCHMARKS["locks"] = threads_bench.run
BENCHMARKS["io"] = io_calls.run
BENCHMARKS["waits"] = waits.run
BENCHMARKS["cluster"] = cluster.run
BENCHMARKS["watch"] = watch.run


def main() -> None:
    build, peer, *chosen = sys.argv[1:]
    for name in chosen:
        if name not in BENCHMARKS:
            raise SystemExit(f"no benchmark \"{name}\"; there are: {' '.join(BENCHMARKS)}")
    rig = set_up(Path(build), Path(peer))
    for name in chosen or BENCHMARKS:
        BENCHMARKS[name](rig)


if __name__ == "__main__":
    main()
