"""Merging and printing at scale: 2 GB beside cat, and 20,000 overlapping ranks on 64 descriptors."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Optional

from rig import BASELINE, HERE, MPIRUN, Figures, Rig, baseline_tool, heading, in_turn, row, timed

RANKS = int(os.environ.get("BENCH_RANKS", "20000"))
CHUNKS = 3


@dataclass
class Job:
    """The traces of a job's ranks, and the archive that they are merged into."""

    folder: Path
    archive: Path
    events: int

    def remove(self) -> None:
        shutil.rmtree(self.folder)
        self.archive.unlink(missing_ok=True)


def set_up(rig: Rig) -> None:
    zstd = subprocess.run(["pkg-config", "--libs", "libzstd"], text=True, capture_output=True).stdout.split()
    trees = {"ranks": (HERE.parent, rig.tool(".libs/libcore.a"))}
    if BASELINE:  # which may not read the traces of this build
        trees["baseline ranks"] = (BASELINE, str(baseline_tool(".libs/libcore.a")))
    for name, (tree, library) in trees.items():
        include = [f"-I{tree}/src", f"-I{tree}/src/include", "-D_GNU_SOURCE"]
        rig.compile(name, f"{tree}/tests/scale/ranks.c", [*include, library, *zstd])
    rig.compile("timeline", "timeline.c", [])


def generate(rig: Rig, ranks: int, chunks: int, *words: str, program: str = "ranks") -> Job:
    folder = rig.folder / "-".join([program, str(ranks), str(chunks), *words])
    folder.mkdir()
    events = subprocess.check_output([str(rig.programs[program].path), str(folder), str(ranks), str(chunks), *words])
    return Job(folder, folder.with_suffix(".litl"), int(events))


def run_limited(rig: Rig, command: list[str], output: Optional[IO[bytes]] = None) -> Figures:
    return timed(rig, ["prlimit", "--nofile=64", *command], output)


def time_merge(rig: Rig, job: Job) -> Figures:
    job.archive.unlink(missing_ok=True)
    return run_limited(rig, [rig.tool("litl_merge"), "-o", str(job.archive), str(job.folder)])


def time_cat(rig: Rig, job: Job) -> Figures:
    job.archive.unlink(missing_ok=True)
    with job.archive.open("wb") as output:
        return run_limited(rig, ["cat", *(str(path.relative_to(rig.folder)) for path in job.folder.iterdir())], output)


def time_mpi(rig: Rig, job: Job, *arguments: str) -> Figures:
    job.archive.unlink(missing_ok=True)
    return timed(rig, [*MPIRUN, rig.tool("litl_merge_mpi"), "-o", str(job.archive), *arguments])


def time_print(rig: Rig, path: Path, least: float, most: float, *options: str, tool: Optional[str] = None) -> Figures:
    """Prints as text, and checks that the events are in order and their number within bounds."""
    with subprocess.Popen([str(rig.programs["timeline"].path)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as checker:
        figures = run_limited(rig, [tool or rig.tool("litl_print"), *options, str(path)], checker.stdin)
        events = int(checker.communicate()[0] or -1)
    if checker.returncode or not least <= events <= most:
        raise SystemExit(f"{path}: printed {events} events in order, not {least:.0f} to {most:.0f}")
    return figures


def print_all(rig: Rig, job: Job) -> Figures:
    return time_print(rig, job.archive, job.events, job.events)


def bulk(rig: Rig) -> None:
    job = generate(rig, 64, 290, "text")
    size = sum(path.stat().st_size for path in job.folder.iterdir())
    heading(f"Merging {size / 1e9:.2f} GB from 64 traces, from and to the page cache")
    os.sync()
    jobs = {"cat": partial(time_cat, rig, job), "merge": partial(time_merge, rig, job)}
    if Path(rig.tool("litl_merge_mpi")).exists():
        jobs["start"] = partial(time_mpi, rig, job, str(job.folder / "run.r0.litl"))
        jobs["mpi"] = partial(time_mpi, rig, job, str(job.folder))
    got = {name: figures["wall"] for name, figures in in_turn(jobs, 3).items()}
    ratio = got["merge"] / got["cat"]
    row("litl_merge", f"{got['merge']:.2f} s, {ratio:.2f}x cat's {got['cat']:.2f} s", "at most 1.2x", ratio <= 1.2)
    if "mpi" in got:
        row("litl_merge_mpi on 2 ranks", f"{got['mpi']:.2f} s; {got['start']:.2f} s for one of the traces")
    job.remove()


def growth(label: str, small: Figures, large: Figures) -> None:
    ratio = large["cpu"] / small["cpu"]
    row(label, f"{small['cpu']:.2f} to {large['cpu']:.2f} s of CPU, {ratio:.1f}x", "at most 13x", ratio <= 13)


def memory(label: str, figures: Figures, events: int) -> None:
    mib = figures["resident"] / 2**20
    text = f"{mib:.0f} MiB, {figures['cpu']:.1f} s of CPU, {figures['cpu'] * 1e9 / events:.0f} ns an event"
    row(label, text, "at most 512 MiB", mib <= 512)


def selections(rig: Rig, job: Job, whole: Figures) -> None:
    one_rank, percent = job.events / RANKS, job.events / 100
    step = 100_000 * one_rank / 100  # the generator's events are 100 us apart on average
    window = (f"--from={50 * step:.0f}ns", f"--until={51 * step:.0f}ns")
    for label, figures in (
        ("--rank", time_print(rig, job.archive, one_rank, one_rank, f"--rank={RANKS // 2}")),
        ("1% of the time", time_print(rig, job.archive, 0.95 * percent, 1.05 * percent, *window)),
    ):
        share = 100 * figures["cpu"] / whole["cpu"]
        row(label, f"{figures['cpu']:.2f} s of CPU, {share:.1f}% of printing it all", "at most 5%", share <= 5)


def baseline_ns(rig: Rig) -> float:
    job = generate(rig, RANKS, CHUNKS, program="baseline ranks")
    run_limited(rig, [str(baseline_tool("litl_merge")), "-o", str(job.archive), str(job.folder)])
    figures = time_print(rig, job.archive, job.events, job.events, tool=baseline_tool("litl_print"))
    job.remove()
    return figures["wall"] * 1e9 / job.events


def many_ranks(rig: Rig) -> None:
    small, large = generate(rig, RANKS // 10, CHUNKS), generate(rig, RANKS, CHUNKS)
    heading(f"{RANKS:,} overlapping ranks of {CHUNKS} full chunks, {large.events / 1e6:.0f} M events, ulimit -n 64")
    jobs = {"small": small, "large": large}
    work = {f"cat {name}": partial(time_cat, rig, job) for name, job in jobs.items()}
    merged = in_turn(work | {name: partial(time_merge, rig, job) for name, job in jobs.items()}, 3)
    memory("merged", merged["large"], large.events)
    # The long run is made once, between two short ones.
    before, whole, after = (print_all(rig, job) for job in (small, large, small))
    few = {key: (before[key] + after[key]) / 2 for key in before}
    memory("printed in time order", whole, large.events)
    ns = whole["wall"] * 1e9 / large.events
    row("  by the wall clock", f"{ns:.0f} ns an event", "150 ns", ns <= 150)
    if BASELINE:
        row("  the baseline", f"{baseline_ns(rig):.0f} ns an event")
    growth("ten times the ranks, merged", merged["small"], merged["large"])
    row("  outside the kernel", f"{merged['large']['user'] / merged['small']['user']:.1f}x")
    row("  cat, on the same files", f"{merged['cat large']['cpu'] / merged['cat small']['cpu']:.1f}x")
    growth("ten times the ranks, printed", few, whole)
    selections(rig, large, whole)

    heading("What one more rank costs")
    for label, paths in (("an archive", (small.archive, large.archive)), ("a folder", (small.folder, large.folder))):
        less, more = (run_limited(rig, [rig.tool("litl_print"), "--until=@1", str(path)]) for path in paths)
        each = {key: (more[key] - less[key]) / (RANKS - RANKS // 10) for key in more}
        row(f"opening it, in {label}", f"{each['cpu'] * 1e6:.1f} us, {each['resident'] / 1024:.1f} KiB")
    small.remove()
    large.remove()
    row("its metadata in an archive", f"{recorded_overhead(rig):.0f} bytes, for a recorded process of one thread")


def recorded_overhead(rig: Rig) -> float:
    """What a second real trace of a few events adds to an archive, which has the topology already."""
    traces = [rig.folder / f"hello{number}.litl" for number in range(3)]
    for trace in traces[1:]:
        subprocess.run([rig.tool("examples/hello")], cwd=rig.folder, check=True, stdout=subprocess.DEVNULL)
        (rig.folder / "hello.litl").rename(trace)
    sizes = []
    for count in (1, 2):
        run_limited(rig, [rig.tool("litl_merge"), "-o", *map(str, traces[: count + 1])])
        sizes.append(traces[0].stat().st_size)
    for trace in traces:
        trace.unlink()
    return sizes[1] - sizes[0]


def many_events(rig: Rig) -> None:
    heading("Ten times the events, in 200 ranks")
    jobs = {str(chunks): generate(rig, 200, chunks) for chunks in (1, 10)}
    for label, work in (("merged", time_merge), ("printed", print_all)):
        growth(label, *in_turn({name: partial(work, rig, job) for name, job in jobs.items()}, 3).values())
    for job in jobs.values():
        job.remove()


def run(rig: Rig) -> None:
    set_up(rig)
    bulk(rig)
    many_ranks(rig)
    many_events(rig)
