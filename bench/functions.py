"""The module functions against uftrace, on programs built with -finstrument-functions."""

import re
import subprocess
from functools import partial
from pathlib import Path

from rig import Figures, Rig, heading, in_turn, measure, row

CALLS = 10_000_000
FUNCTIONS = 20_000
SHAPES = {"loop": "one function", "tree": "16 at random"}


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*")) if path.is_dir() else path.stat().st_size


def once(rig: Rig, tool: str, command: list[str], options: tuple[str, ...] = ()) -> Figures:
    """The time is the CPU's, of the tool and the program together."""
    trace = rig.trace("functions")
    start = {
        "none": [],
        "ours": [rig.tool("litl_record"), "--trace=functions", "-o", str(trace), *options],
        "uftrace": ["uftrace", "record", "--no-libcall", "--no-event", "-d", str(trace)],
    }
    figures, printed = measure(rig, start[tool] + command)
    calls = int(printed)
    if tool == "ours" and not options:
        summary = subprocess.check_output([rig.tool("litl_print"), "--summary", trace], text=True)
        if sum(map(int, re.findall(r"^ *(\d+) +end ", summary, re.MULTILINE))) != calls + 1:
            raise SystemExit(f"the trace should have {calls + 1:,} calls:\n{summary[:2000]}")
    size = size_of(trace) if start[tool] else 0
    rig.remove("functions")
    return {"ns": figures["cpu"] * 1e9 / calls, "bytes": size / calls}


def calls_of(rig: Rig, shape: str) -> None:
    program = str(rig.programs["functions"].path)
    command = [program, shape, str(CALLS)]
    jobs = {tool: partial(once, rig, tool, command) for tool in ("none", "ours", "uftrace")}
    jobs["floor"] = partial(once, rig, "none", [program, "floor", str(CALLS)])
    jobs["--min-duration"] = partial(once, rig, "ours", command, ("--min-duration=1ms",))
    jobs["--exclude"] = partial(once, rig, "ours", command, ("--include=main",))
    got = in_turn(jobs, 3)
    added = {name: figures["ns"] - got["none"]["ns"] for name, figures in got.items()}
    ratio, label = added["uftrace"] / added["ours"], SHAPES[shape]
    text = f"{added['ours']:.1f} ns, 1/{ratio:.1f} of uftrace's {added['uftrace']:.0f} ns"
    row(f"{label}, time", text, "1/3", ratio >= 3)
    floor = got["floor"]["ns"]
    row(f"{label}, floor", f"{added['ours'] / floor:.2f}x two counter reads of {floor:.1f} ns")
    size = got["ours"]["bytes"]
    row(f"{label}, size", f"{size:.2f} bytes; uftrace {got['uftrace']['bytes']:.0f}", "3", size <= 3)
    for option in ("--min-duration", "--exclude"):
        row(f"{label}, cut by {option}", f"{added[option]:.1f} ns")


def first_calls(rig: Rig) -> None:
    source, program = rig.folder / "many.cpp", rig.folder / "many"
    lines = [f"namespace mesh {{ void step{i}(int, const char *) {{}} }}" for i in range(FUNCTIONS)]
    lines += ["int main() {", *(f"mesh::step{i}(0, 0);" for i in range(FUNCTIONS))]
    source.write_text("\n".join([*lines, f'__builtin_puts("{FUNCTIONS}"); }}']))
    subprocess.run(["g++", "-finstrument-functions", source, "-o", program], check=True)
    jobs = {tool: partial(once, rig, tool, [str(program)]) for tool in ("ours", "uftrace")}
    jobs["filtered"] = partial(once, rig, "ours", [str(program)], ("--exclude=std::*",))
    got = in_turn(jobs, 3)
    us = {name: figures["ns"] / 1000 for name, figures in got.items()}
    text = f"{us['ours']:.1f} us, {us['filtered']:.1f} filtered; uftrace {us['uftrace']:.1f} us"
    row(f"each of {FUNCTIONS:,} C++ functions, once", f"{text}; {got['ours']['bytes']:.0f} bytes")


def run(rig: Rig) -> None:
    heading("A function call: CPU time added, flushes and naming included")
    flags = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=counter.h"]
    rig.compile("functions", "functions.c", flags)
    for shape in SHAPES:
        calls_of(rig, shape)
    first_calls(rig)
