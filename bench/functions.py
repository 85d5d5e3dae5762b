"""The module functions against uftrace, on programs built with -finstrument-functions."""

import re
import subprocess
from functools import partial
from pathlib import Path

from rig import HERE, Figures, Rig, heading, in_turn, measure, row

CALLS = 10_000_000
FUNCTIONS = 20_000
SHAPES = {"loop": "one function", "tree": "16 at random"}


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*")) if path.is_dir() else path.stat().st_size


def recorder(rig: Rig, tool: str) -> list[str]:
    trace = str(rig.trace("functions"))
    return {
        "none": [],
        "ours": [rig.tool("litl_record"), "--trace=functions", "-o", trace],
        "uftrace": ["uftrace", "record", "--no-libcall", "--no-event", "-d", trace],
    }[tool]


def count_calls(rig: Rig, trace: Path) -> int:
    summary = subprocess.check_output([rig.tool("litl_print"), "--summary", trace], text=True)
    return sum(map(int, re.findall(r"^ *(\d+) +end ", summary, re.MULTILINE)))


def once(rig: Rig, tool: str, command: list[str], calls: int = 0, options: tuple[str, ...] = ()) -> Figures:
    """The time is the CPU's, of the tool and the program together. Without `calls`, the program
    prints how many main has made."""
    trace = rig.trace("functions")
    rig.remove("functions")
    figures, printed = measure(rig, [*recorder(rig, tool), *options, *command])
    calls = calls or int(printed) + 1
    if tool == "ours" and not options and count_calls(rig, trace) != calls:
        raise SystemExit(f"the trace of {command[0]} should have {calls:,} calls")
    size = size_of(trace) if tool != "none" else 0
    rig.remove("functions")
    return {"ns": figures["cpu"] * 1e9 / calls, "bytes": size / calls}


def compare(label: str, got: dict[str, Figures]) -> dict[str, float]:
    """Gives the time that each job adds."""
    added = {name: figures["ns"] - got["none"]["ns"] for name, figures in got.items()}
    ratio, size = added["uftrace"] / added["ours"], got["ours"]["bytes"]
    text = f"{added['ours']:.1f} ns, 1/{ratio:.1f} of uftrace's {added['uftrace']:.0f} ns"
    row(f"{label}, time", text, "1/3", ratio >= 3)
    row(f"{label}, size", f"{size:.2f} bytes; uftrace {got['uftrace']['bytes']:.0f}", "3", size <= 3)
    return added


def calls_of(rig: Rig, shape: str) -> None:
    program, label = str(rig.programs["functions"].path), SHAPES[shape]
    command = [program, shape, str(CALLS)]
    cuts = ("--min-duration=1ms", "--include=main")
    jobs = {tool: partial(once, rig, tool, command) for tool in ("none", "ours", "uftrace")}
    jobs["floor"] = partial(once, rig, "none", [program, "floor", str(CALLS)])
    jobs |= {cut: partial(once, rig, "ours", command, options=(cut,)) for cut in cuts}
    got = in_turn(jobs, 3)
    added, floor = compare(label, got), got["floor"]["ns"]
    row(f"{label}, floor", f"{added['ours'] / floor:.2f}x two counter reads of {floor:.1f} ns")
    row(f"{label}, left out", "; ".join(f"{cut} {added[cut]:.1f} ns" for cut in cuts))


def first_calls(rig: Rig) -> None:
    source, program = rig.folder / "many.cpp", rig.folder / "many"
    lines = [f"namespace mesh {{ void step{i}(int, const char *) {{}} }}" for i in range(FUNCTIONS)]
    lines += ["int main() {", *(f"mesh::step{i}(0, 0);" for i in range(FUNCTIONS))]
    source.write_text("\n".join([*lines, f'__builtin_puts("{FUNCTIONS}"); }}']))
    subprocess.run(["g++", "-finstrument-functions", source, "-o", program], check=True)
    jobs = {tool: partial(once, rig, tool, [str(program)]) for tool in ("ours", "uftrace")}
    jobs["filtered"] = partial(once, rig, "ours", [str(program)], options=("--exclude=std::*",))
    got = in_turn(jobs, 3)
    us = {name: figures["ns"] / 1000 for name, figures in got.items()}
    text = f"{us['ours']:.1f} us, {us['filtered']:.1f} filtered; uftrace {us['uftrace']:.1f} us"
    row(f"each of {FUNCTIONS:,} C++ functions, once", f"{text}; {got['ours']['bytes']:.0f} bytes")


def library_calls(rig: Rig) -> None:
    program, trace = rig.folder / "containers", rig.trace("functions")
    subprocess.run(["g++", "-O2", "-finstrument-functions", HERE / "containers.cpp", "-o", program], check=True)
    measure(rig, recorder(rig, "ours") + [str(program)])
    calls = count_calls(rig, trace)
    jobs = {tool: partial(once, rig, tool, [str(program)], calls) for tool in ("none", "ours", "uftrace")}
    compare("C++ containers", in_turn(jobs, 3))


def run(rig: Rig) -> None:
    heading("A function call: CPU time added, flushes and naming included")
    flags = ["-finstrument-functions", "-finstrument-functions-exclude-file-list=counter.h"]
    rig.compile("functions", "functions.c", flags)
    for shape in SHAPES:
        calls_of(rig, shape)
    library_calls(rig)
    first_calls(rig)
