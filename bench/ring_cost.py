"""What an event and an allocation cost into a ring, beside the same into a file."""

import os
import statistics
from functools import partial

import allocations
from allocations import Way
from rig import HERE, Rig, heading, row

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
RING_MIB = 64
EVENTS = 40_000_000  # several laps of the ring


def check_and_remove(rig: Rig, pattern: str) -> None:
    """A ring that recorded nothing would be cheap."""
    counts = {}
    for name in ("file", "ring"):
        summary = allocations.execute(rig, [str(rig.programs["print"].path), "--summary", str(rig.trace(name))])[1]
        if allocations.number(r"^lost events +(\d+)", summary):
            raise SystemExit(f"events were lost:\n{summary}")
        counts[name] = allocations.number(pattern, summary)
    whole = rig.trace("file").stat().st_size
    if rig.trace("ring").stat().st_size > RING_MIB << 20 or counts["ring"] < counts["file"] * min(1, (RING_MIB << 20) / whole) / 2:
        raise SystemExit(f"the ring is too large, or has too few events: {counts}")
    for name in counts:
        rig.remove(name)


def linked(rig: Rig, kind: str, threads: int, name: str) -> Way:
    program = rig.programs["ring_cost"]
    settings = {"LITL_OUTPUT": str(rig.trace(name)), "LD_LIBRARY_PATH": str(program.library)}
    ring = {"LITL_RING": f"{RING_MIB}M"} if name == "ring" else {}
    return Way([str(program.path), kind, str(threads), str(EVENTS // threads)], settings | ring, rig.trace(name))


def events(rig: Rig, kind: str, threads: int) -> None:
    """See slowing_on_one_core and slowing_in_turn for the two ways."""
    ways, cores = [linked(rig, kind, threads, name) for name in ("file", "ring")], os.sched_getaffinity(0)
    if threads == 1:
        results = [allocations.time_at_once(rig, ways, {max(cores)}) for _ in range(ROUNDS)]
        file, ring = (statistics.median(times) for times in zip(*results))
    else:
        results = [[allocations.time_at_once(rig, [way], cores)[0] for way in ways] for _ in range(ROUNDS)]
        file, ring = (min(times) for times in zip(*results))
    check_and_remove(rig, r"^ *(\d+) +(?:event|begin|end|counter) ")
    text = f"{ring * 1e9 / EVENTS:.1f} ns, {ring / file:.2f} of a file's {file * 1e9 / EVENTS:.1f} ns"
    row(kind if threads == 1 else f"{kind}, {threads} threads", text, "no dearer", ring <= file if kind == "events" else None)


def workload(rig: Rig, name: str, command: list[str]) -> None:
    slowing = partial(allocations.slowing_in_turn if name == "storm" else allocations.slowing_on_one_core, rig, command)
    ways = [allocations.traced(rig, command, "file"), allocations.traced(rig, command, "ring", f"--ring={RING_MIB}M")]
    file, ring = slowing(ways, ROUNDS)
    check_and_remove(rig, r"^ *(\d+) +(?:alloc|realloc|free) +malloc")
    text = f"adds {ring:.1%}, {ring / file:.2f} of a file's {file:.1%}; in all {(1 + ring) / (1 + file):.2f}"
    row(name, text, "at most 1.3", ring <= 1.3 * file)


def run(rig: Rig) -> None:
    rig.compile("ring_cost", "ring_cost.c", [f"-I{HERE.parent}/src/include"], rig.programs["named"].library)
    heading(f"CPU per event into a ring of {RING_MIB} MiB")
    for kind, threads in (("events", 1), ("events", 2), ("spans", 1), ("spans", 2), ("counters", 1)):
        events(rig, kind, threads)
    heading("The CPU that tracing allocations into it adds to the untraced run")
    for name, command in allocations.workloads(rig).items():
        workload(rig, name, command)
