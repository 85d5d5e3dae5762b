"""What an event and an allocation cost into a ring, beside the same into a file."""

import os
import statistics
import tempfile
from pathlib import Path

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


def time_with_launcher(rig: Rig, ways: list[Way], cores: set[int]) -> list[tuple[float, float]]:
    """As time_at_once, and also gives how much of each is litl_record's own."""
    results = []
    with tempfile.TemporaryFile() as output:
        for way, child in [(way, allocations.start(rig, way, output, cores)) for way in ways]:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            own = int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0]) / 1e9 if way.trace else 0
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                raise SystemExit(f"{way.command} failed")
            results.append((usage.ru_utime + usage.ru_stime - own, own))
    return results


def workload(rig: Rig, name: str, command: list[str]) -> None:
    """litl_record's own time is apart: it turns the ring into a trace once, however long the run was."""
    ways = [Way(command), allocations.traced(rig, command, "file"), allocations.traced(rig, command, "ring", f"--ring={RING_MIB}M")]
    cores = os.sched_getaffinity(0)
    if name == "storm":
        results = [[time_with_launcher(rig, [way], cores)[0] for way in ways] for _ in range(3 * ROUNDS)]
        plain, file, ring = (min(times) for times in zip(*results))
    else:
        results = [time_with_launcher(rig, ways, {max(cores)}) for _ in range(ROUNDS)]
        plain, file, ring = sorted(results, key=lambda times: times[2][0] / times[1][0])[ROUNDS // 2]
    check_and_remove(rig, r"^ *(\d+) +(?:alloc|realloc|free) +malloc")
    ratio = (ring[0] - plain[0]) / (file[0] - plain[0])
    text = f"adds {ring[0] / plain[0] - 1:.0%}, {ratio:.2f} of a file's {file[0] / plain[0] - 1:.0%}"
    row(name, text, "at most 1.3", ratio <= 1.3)
    whole = sum(ring) / sum(file)
    text = f"{whole:.2f} of a file's; litl_record {ring[1] * 1e3:.0f} ms, not {file[1] * 1e3:.0f}"
    row("  the whole run, to the finished file", text, "at most 1.3", whole <= 1.3)


def run(rig: Rig) -> None:
    rig.compile("ring_cost", "ring_cost.c", [f"-I{HERE.parent}/src/include"], rig.programs["named"].library)
    heading(f"CPU per event into a ring of {RING_MIB} MiB")
    for kind, threads in (("events", 1), ("events", 2), ("spans", 1), ("spans", 2), ("counters", 1)):
        events(rig, kind, threads)
    heading("The CPU that tracing allocations into it adds to the untraced run")
    for name, command in allocations.workloads(rig).items():
        workload(rig, name, command)
