"""What litl_record costs beside heaptrack, counting the CPU of all processes to the finished file."""

import os
import re
import subprocess
from functools import partial
from typing import Optional

from rig import HERE, Figures, Rig, children_cpu, heading, in_turn, row

ROUNDS = int(os.environ.get("BENCH_ALLOCATION_ROUNDS", "5"))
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


def time_plain(rig: Rig, command: list[str], settings: Optional[dict[str, str]] = None) -> Figures:
    return {"cpu": execute(rig, command, settings)[0]}


def time_heaptrack(rig: Rig, command: list[str]) -> Figures:
    cpu, output = execute(rig, ["heaptrack", "-o", "heaptrack", *command])
    for path in rig.folder.glob("heaptrack.*"):
        path.unlink()
    return {"cpu": cpu, "allocations": number(r"^\s*allocations:\s*(\d+)", output)}


def time_ours(rig: Rig, command: list[str], *options: str, compress: str = "none") -> Figures:
    cpu = execute(rig, recorded(rig, command, *options), {"LITL_COMPRESS": compress})[0]
    summary = execute(rig, [str(rig.programs["print"].path), "--summary", str(rig.trace("record"))])[1]
    if number(r"^lost events +(\d+)", summary):
        raise SystemExit(f"events were lost:\n{summary}")
    size = rig.trace("record").stat().st_size
    rig.remove("record")
    return {
        "cpu": cpu,
        "allocations": number(r"^ *(\d+) +(?:re)?alloc +malloc", summary),
        "bytes": size / number(r"^ *(\d+) +(?:alloc|realloc|free) +malloc", summary),
    }


def compare(rig: Rig, command: list[str]) -> None:
    jobs = {
        "plain": partial(time_plain, rig, command),
        "ours": partial(time_ours, rig, command),
        "heaptrack": partial(time_heaptrack, rig, command),
        "zstd": partial(time_ours, rig, command, compress="zstd"),
        "frees": partial(time_ours, rig, command, "--free-stacks"),
    }
    # Other work only ever adds time, and a difference of two medians would keep the noise of both.
    got = in_turn(jobs, ROUNDS, min)
    added = {name: figures["cpu"] - got["plain"]["cpu"] for name, figures in got.items()}
    if abs(got["ours"]["allocations"] / got["heaptrack"]["allocations"] - 1) > 0.01:
        raise SystemExit(f"litl_record and heaptrack count different allocations: {got}")
    count = got["ours"]["allocations"] / 1e6
    row("untraced", f"{got['plain']['cpu']:.2f} s, {count:.1f} M allocations; heaptrack adds {added['heaptrack']:.2f} s")
    for name, label, most_bytes in (("ours", "full stacks", 7), ("zstd", "with zstd", 3), ("frees", "--free-stacks", 0)):
        share = added[name] / added["heaptrack"]
        text = f"adds {added[name]:.2f} s, {share:.3f} of heaptrack's"
        row(label, text, "at most 0.2", share <= 0.2 if name == "ours" else None)
        size = got[name]["bytes"]
        row("", f"{size:.2f} bytes an allocation or free", f"at most {most_bytes}", size <= most_bytes if most_bytes else None)

    # A small difference needs more rounds than a large one.
    jobs = {
        "plain": jobs["plain"],
        "sampled": partial(time_ours, rig, command, "--sample=512K"),
        "relayed": partial(time_plain, rig, command, {"LD_PRELOAD": str(rig.programs["relay"].path)}),
    }
    got = in_turn(jobs, 2 * ROUNDS, min)
    share, floor = (100 * (got[name]["cpu"] / got["plain"]["cpu"] - 1) for name in ("sampled", "relayed"))
    row("--sample 512K", f"adds {share:.1f}% of the untraced run; empty hooks {floor:.1f}%", "at most 10%", share <= 10)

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
    rig.compile("relay", "relay.c", ["-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl"])
    for name, command in workloads(rig).items():
        heading(f"Allocation tracing: {name}")
        compare(rig, command)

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
