"""What litl_record costs beside heaptrack, counting the CPU of all processes to the finished file."""

import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Optional

from rig import HERE, Figures, Rig, baseline_tool, children_cpu, heading, in_turn, row

ROUNDS = int(os.environ.get("BENCH_ALLOCATION_ROUNDS", "5"))
LONG_ROUNDS = (ROUNDS + 1) // 2
STORM_ALLOCATIONS = 2_000_000


def workloads(rig: Rig) -> dict[str, list[str]]:
    source = rig.folder / "compile_me.ii"
    subprocess.run(["g++", "-E", str(HERE / "compile_me.cpp"), "-o", str(source)], check=True)
    # heaptrack does not follow children, so the compiler proper is run without its driver.
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return {
        "Python": ["/usr/bin/python3", str(HERE / "json_roundtrip.py")],
        "SQLite": ["sqlite3", ":memory:", f".read '{HERE / 'index_build.sql'}'"],
        "C++ compile": [compiler, "-fpreprocessed", "-quiet", str(source), "-o", os.devnull],
        "storm": storm(rig, 2),
    }


def storm(rig: Rig, threads: int, allocations: int = STORM_ALLOCATIONS) -> list[str]:
    return [str(rig.programs["storm"].path), str(threads), str(allocations)]


def recorded(rig: Rig, command: list[str], *options: str) -> list[str]:
    return [str(rig.programs["record"].path), "-o", str(rig.trace("record")), *options, "--", *command]


def execute(rig: Rig, command: list[str], settings: Optional[dict[str, str]] = None) -> tuple[float, str]:
    environment = rig.environment("record", {"PYTHONMALLOC": "malloc"} | (settings or {}))
    before = children_cpu()
    done = subprocess.run(command, env=environment, cwd=rig.folder, check=True, text=True, capture_output=True)
    return children_cpu() - before, done.stdout + done.stderr


def number(pattern: str, text: str) -> float:
    found = re.findall(pattern, text, flags=re.MULTILINE)
    if not found:
        raise SystemExit(f"no match for {pattern} in:\n{text}")
    return sum(float(digits) for digits in found)


@dataclass
class Way:
    """A way to run a workload."""

    command: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    trace: Optional[Path] = None


Slowing = Callable[[list[Way], int], list[float]]


def traced(rig: Rig, command: list[str], name: str, *options: str, compress: str = "none") -> Way:
    tool = baseline_tool("litl_record") if name == "baseline" else rig.programs["record"].path
    trace = rig.trace(name)
    return Way([str(tool), "-o", str(trace), *options, "--", *command], {"LITL_COMPRESS": compress}, trace)


def start(rig: Rig, way: Way, output: IO[bytes], cores: set[int]) -> "subprocess.Popen[bytes]":
    if way.trace:
        way.trace.unlink(missing_ok=True)
    return subprocess.Popen(
        way.command,
        env=rig.environment("record", {"PYTHONMALLOC": "malloc"} | way.settings),
        cwd=rig.folder,
        stdout=subprocess.DEVNULL,
        stderr=output,
        preexec_fn=partial(os.sched_setaffinity, 0, cores),
    )


def time_at_once(rig: Rig, ways: list[Way], cores: set[int]) -> list[float]:
    """Starts them together on those cores, and gives each one's CPU time."""
    with tempfile.TemporaryFile() as output:
        seconds = []
        children = [start(rig, way, output, cores) for way in ways]
        for child in children:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            seconds.append(usage.ru_utime + usage.ru_stime)
        if any(child.returncode for child in children):
            output.seek(0)
            raise SystemExit(f"one of {ways} failed:\n{output.read().decode(errors='replace')}")
    return seconds


def slowing_on_one_core(rig: Rig, command: list[str], ways: list[Way], rounds: int) -> list[float]:
    """Gives what each way adds, as a share of the untraced run.

    A shared host's speed drifts by a tenth from one run to the next. Runs that share a core take turns every few
    milliseconds and so see the same drift, which leaves their ratio good to a hundredth."""
    core = {max(os.sched_getaffinity(0))}
    results = [time_at_once(rig, [Way(command), *ways], core) for _ in range(rounds)]
    return [statistics.median(times[1 + i] / times[0] for times in results) - 1 for i in range(len(ways))]


def slowing_in_turn(rig: Rig, command: list[str], ways: list[Way], rounds: int) -> list[float]:
    """The same for a short run of threads, which on one core would not contend. Other work only ever adds time."""
    cores = os.sched_getaffinity(0)
    results = [[time_at_once(rig, [way], cores)[0] for way in (Way(command), *ways)] for _ in range(5 * rounds)]
    plain, *others = (min(times) for times in zip(*results))
    return [seconds / plain - 1 for seconds in others]


def time_plain(rig: Rig, command: list[str]) -> Figures:
    return {"cpu": execute(rig, command)[0]}


def time_heaptrack(rig: Rig, command: list[str]) -> Figures:
    cpu, output = execute(rig, ["heaptrack", "-o", "heaptrack", *command])
    for path in rig.folder.glob("heaptrack.*"):
        path.unlink()
    return {"cpu": cpu, "allocations": number(r"^\s*allocations:\s*(\d+)", output)}


def read_back(rig: Rig, name: str) -> Figures:
    summary = execute(rig, [str(rig.programs["print"].path), "--summary", str(rig.trace(name))])[1]
    if number(r"^lost events +(\d+)", summary):
        raise SystemExit(f"events were lost:\n{summary}")
    size = rig.trace(name).stat().st_size
    rig.remove(name)
    return {
        "allocations": number(r"^ *(\d+) +(?:re)?alloc +malloc", summary),
        "bytes": size / number(r"^ *(\d+) +(?:alloc|realloc|free) +malloc", summary),
    }


def full_stacks(rig: Rig, command: list[str], slowing: Slowing) -> None:
    jobs = {"plain": partial(time_plain, rig, command), "heaptrack": partial(time_heaptrack, rig, command)}
    got = in_turn(jobs, LONG_ROUNDS, min)
    plain, count = got["plain"]["cpu"], got["heaptrack"]["allocations"]
    theirs = got["heaptrack"]["cpu"] - plain
    row("untraced", f"{plain:.2f} s, {count / 1e6:.1f} M allocations; heaptrack adds {theirs:.2f} s")

    def show(label: str, name: str, added: float, most_share: float = 0, most_bytes: float = 0) -> None:
        trace, share = read_back(rig, name), added * plain / theirs
        if abs(trace["allocations"] / count - 1) > 0.01:
            raise SystemExit(f"litl_record counts {trace['allocations']} allocations, and heaptrack {count}")
        text = f"adds {added * plain:.2f} s, {share:.3f} of heaptrack's"
        row(label, text, f"at most {most_share}", share <= most_share if most_share else None)
        text = f"{trace['bytes']:.2f} bytes an allocation or free"
        row("", text, f"at most {most_bytes}", trace["bytes"] <= most_bytes if most_bytes else None)

    ours, *baseline = slowing([traced(rig, command, name) for name in builds()], LONG_ROUNDS)
    show("full stacks", "record", ours, 0.08, 2.5)
    for added in baseline:
        show("the other commit", "baseline", added)
    ways = [traced(rig, command, "zstd", compress="zstd"), traced(rig, command, "frees", "--free-stacks")]
    zstd, frees = slowing(ways, 1)
    show("with zstd", "zstd", zstd, most_bytes=3)
    show("--free-stacks", "frees", frees)


def builds() -> list[str]:
    return ["record", "baseline"] if baseline_tool("litl_record") else ["record"]


def sampling(rig: Rig, command: list[str], slowing: Slowing, rounds: int) -> None:
    relayed = Way(command, {"LD_PRELOAD": str(rig.programs["relay"].path)})
    floor, ours, *baseline = slowing([relayed, *(traced(rig, command, name, "--sample=512K") for name in builds())], rounds)
    row("--sample 512K", f"adds {ours:.1%} of the untraced run; empty hooks {floor:.1%}", "at most 5%", ours <= 0.05)
    for added in baseline:
        row("the other commit", f"adds {added:.1%}")
    for name in builds():
        read_back(rig, name)


def compare(rig: Rig, command: list[str], has_threads: bool) -> None:
    slowing = partial(slowing_in_turn if has_threads else slowing_on_one_core, rig, command)
    full_stacks(rig, command, slowing)
    # The least of short runs needs many of them to show a small difference.
    sampling(rig, command, slowing, 2 * LONG_ROUNDS if has_threads else LONG_ROUNDS)

    check = execute(rig, recorded(rig, command, "--check-stacks"))[1]
    stacks, agree = (number(rf"(\d+) {word}", check) for word in ("stacks", "agree"))
    row("the two unwinders", f"agree on {agree:.0f} of {stacks:.0f} stacks", "all", agree == stacks)


def time_each(rig: Rig, command: list[str]) -> Figures:
    return {"ns": number(r"^ns_each (\S+)", execute(rig, command)[1])}


def peak_memory(rig: Rig, allocations: int) -> float:
    execute(rig, recorded(rig, storm(rig, 2, allocations)))
    command = [str(rig.programs["print"].path), "--format=jsonl", "--name=resident_bytes", str(rig.trace("record"))]
    return max(map(int, re.findall(r'"value":(\d+)', execute(rig, command)[1]))) / 2**20


def run(rig: Rig) -> None:
    rig.compile("relay", "relay.c", ["-shared", "-fPIC", "-ldl"])
    for name, command in workloads(rig).items():
        heading(f"Allocation tracing: {name}")
        compare(rig, command, has_threads=name == "storm")

    heading("A second allocating thread: time per allocation and free in each")
    for label, wrap in (("untraced", list), ("litl_record", partial(recorded, rig))):
        got = in_turn({str(n): partial(time_each, rig, wrap(storm(rig, n))) for n in (1, 2)})
        slowing = 100 * (got["2"]["ns"] / got["1"]["ns"] - 1)
        text = f"{got['1']['ns']:.0f} to {got['2']['ns']:.0f} ns, {slowing:+.1f}%"
        row(label, text, "at most 15%", slowing <= 15 if label == "litl_record" else None)

    heading("Resident memory of the traced storm")
    short, long = (peak_memory(rig, count) for count in (STORM_ALLOCATIONS // 2, 5 * STORM_ALLOCATIONS))
    row("ten times the events", f"{short:.1f} to {long:.1f} MiB", "no growth", long <= 1.1 * short)
    rig.remove("record")
