"""How the one lock on a trace's file holds with many threads, by simulation from one thread's measured writes.

The model has a core for each thread, follows stage_put in src/record/stage.c, and hands the lock to waiters in
turn. It leaves out the time to wake a sleeper, memory's bandwidth, and a disk that cannot keep up.
"""

import heapq
import random
import subprocess
from dataclasses import dataclass
from functools import partial

from rig import HERE, Figures, Program, Rig, heading, in_turn, row

EVENTS = 5_000_000
SEGMENT_BYTES = 131_328  # also the size of a stage
SEGMENT_EVENTS = SEGMENT_BYTES // 33
SEGMENTS_EACH = 400
THREADS = 128


@dataclass
class Measured:
    """For each write, the nanoseconds for each of its bytes: of recording before it, and of holding the lock."""

    samples: list[tuple[float, float]]
    chunk_bytes: float
    is_staged: bool

    def mean(self, which: int) -> float:
        return sum(sample[which] for sample in self.samples) / len(self.samples)

    def event_ns(self) -> float:
        return (self.mean(0) + self.mean(1)) * self.chunk_bytes / SEGMENT_EVENTS


def measure_once(rig: Rig, name: str) -> Measured:
    command = [str(rig.programs[name].path), "record", str(rig.trace(name)), str(EVENTS)]
    lines = subprocess.check_output(command, env=rig.environment(name), text=True).splitlines()
    rig.remove(name)
    writes = [tuple(map(int, line.split())) for line in lines]
    chunk_bytes = sum(size for _, _, size in writes) / EVENTS * SEGMENT_EVENTS
    samples = [(gap / size, hold / size) for gap, hold, size in writes]
    return Measured(samples, chunk_bytes, len(writes) < EVENTS / SEGMENT_EVENTS / 2)


def measure(rig: Rig, name: str) -> Measured:
    """Takes the middle one of a few runs."""
    return sorted((measure_once(rig, name) for _ in range(5)), key=Measured.event_ns)[2]


def slowing(measured: Measured, threads: int, work_ns: float = 0) -> float:
    """The time that threads wait for the lock, in percent of the rest. Each also works between its events."""
    draw, chunk = random.Random(1), measured.chunk_bytes
    room = int(SEGMENT_BYTES // chunk) if measured.is_staged else 0
    cycle = (measured.event_ns() + work_ns) * SEGMENT_EVENTS
    # Each thread's next finished chunk: when it comes, and how many are staged before it.
    coming = [(draw.random() * cycle, draw.randrange(max(room, 1))) for _ in range(threads)]
    heapq.heapify(coming)
    free_at = waited = worked = 0.0
    for _ in range(threads * SEGMENTS_EACH):
        now, staged = heapq.heappop(coming)
        gap, hold = draw.choice(measured.samples)
        if staged == room:
            written, staged = max(room, 1), min(room, 1)
        elif staged + 3 > room and free_at <= now:
            written, staged = staged + 1, 0
        else:
            written, staged = 0, staged + 1
        if written:
            waited += max(free_at - now, 0)
            worked += hold * written * chunk
            now = free_at = max(free_at, now) + hold * written * chunk
        between = gap * chunk + work_ns * SEGMENT_EVENTS
        worked += between
        heapq.heappush(coming, (now + between, staged))
    return 100 * waited / worked


def least_work(measured: Measured) -> float:
    """The nanoseconds of work between events with which all the threads are slowed by 5%."""
    low, high = 0.0, 4000.0
    while high - low > 4:
        middle = (low + high) / 2
        low, high = (middle, high) if slowing(measured, THREADS, middle) > 5 else (low, middle)
    return high


def show(label: str, measured: Measured, has_target: bool) -> None:
    hold, share = measured.mean(1), measured.mean(1) / (measured.mean(0) + measured.mean(1))
    row(label, f"holds the lock {hold:.2f} ns a byte, {100 * share:.1f}% of the time flat out")
    flat_out = {threads: slowing(measured, threads) for threads in (2, 4, 8, 16, THREADS)}
    text = ", ".join(f"{threads}: {percent:.0f}%" for threads, percent in flat_out.items())
    row("  threads, flat out: slowing", text, "5%", flat_out[THREADS] <= 5 if has_target else None)
    percent = slowing(measured, THREADS, 1000 - measured.event_ns())
    row(f"  {THREADS} threads, an event each us", f"{percent:.2f}%", "5%", percent <= 5 if has_target else None)
    interval = least_work(measured) + measured.event_ns()
    row(f"  {THREADS} threads are slowed 5% at", f"an event each {interval:.0f} ns, {THREADS * 1e3 / interval:.0f} million a second")


def write_rate(rig: Rig, other: str, threads: int) -> Figures:
    command = [str(rig.programs["file lock"].path), "write", str(rig.trace("one")), str(rig.trace(other)), str(threads)]
    return {"GB/s": 1 / float(subprocess.check_output(command, env=rig.environment("file lock")))}


def run(rig: Rig) -> None:
    heading("The lock on the file, simulated from one thread's writes of random values")
    rig.compile("file lock", "file_lock.c", [f"-I{HERE.parent}/src/include"], rig.programs["named"].library)
    show("litl.h", measure(rig, "file lock"), True)
    if "baseline named" in rig.programs:
        rig.programs["their lock"] = Program(rig.programs["file lock"].path, rig.programs["baseline named"].library)
        show("the baseline", measure(rig, "their lock"), False)
    cases = {"1 thread": ("one", 1), "2 threads, 1 file": ("one", 2), "2 threads, 2 files": ("two", 2)}
    for label, got in in_turn({label: partial(write_rate, rig, *case) for label, case in cases.items()}).items():
        row(f"no lock of ours: {label}", f"{got['GB/s']:.1f} GB/s")
