"""The Fortran module's calls against the macros of litl.h."""

import re
import subprocess
from functools import partial
from pathlib import Path

from rig import BASELINE, HERE, Figures, Rig, heading, in_turn, row

CALLS = 1_000_000
SHAPES = ("event", "counter", "3 fields", "3 fields in an array", "3 fields behind a test")
THREE_FIELDS, TESTED = 2, 4

# For a commit whose module lacks it. Its shape is not measured there.
WITHOUT_THE_TEST = ["-cpp", "-Dlitl_is_recording()=.true."]


def build(rig: Rig, name: str, tree: Path, library: Path) -> None:
    module = next(tree.glob("src/**/litl.f90"))
    lacking = [] if "litl_is_recording" in module.read_text() else WITHOUT_THE_TEST
    subprocess.run(["gfortran", "-O2", "-c", module], cwd=rig.folder, check=True)
    subprocess.run(["gfortran", "-O2", "-c", *lacking, HERE / "fortran.f90"], cwd=rig.folder, check=True)
    objects = [str(rig.folder / "litl.o"), str(rig.folder / "fortran.o")]
    rig.compile(name, "fortran.c", [f"-I{tree}/src/include", *objects, "-lgfortran"], library)


def measure(rig: Rig, name: str, shape: int) -> Figures:
    command = [rig.programs[name].path, rig.trace(name), str(shape), str(CALLS)]
    printed = subprocess.check_output(command, env=rig.environment(name), text=True)
    summary = subprocess.check_output([rig.programs["print"].path, "--summary", rig.trace(name)], text=True)
    if not re.search(rf"^ *{2 * CALLS} +(event|counter) ", summary, re.MULTILINE):
        raise SystemExit(f"the trace should have {2 * CALLS:,} events:\n{summary}")
    rig.remove(name)
    return {label: float(ns) for label, ns in map(str.split, printed.splitlines())}


def run(rig: Rig) -> None:
    heading("A Fortran call: CPU time, flushes included")
    build(rig, "fortran", HERE.parent, Path(rig.tool(".libs")))
    jobs = {name: partial(measure, rig, "fortran", shape) for shape, name in enumerate(SHAPES)}
    if BASELINE:
        build(rig, "fortran-before", BASELINE, BASELINE / "build/main/.libs")
        jobs |= {f"{SHAPES[shape]} before": partial(measure, rig, "fortran-before", shape) for shape in range(TESTED)}
    results = in_turn(jobs)
    for state in ("recording", "paused"):
        for shape, name in enumerate(SHAPES):
            ours, macro = results[name][f"fortran_{state}"], results[name][f"c_{state}"]
            text = f"{ours:.1f} ns, {ours / macro:.1f}x the C macro's {macro:.1f} ns"
            if before := results.get(f"{name} before"):
                text += f"; before {before[f'fortran_{state}']:.1f} ns"
            target, is_met = ("at most 1.5x", ours <= 1.5 * macro) if state == "recording" else ("at most 3 ns", ours <= 3)
            row(f"{name}, {state}", text, target, is_met if shape in (THREE_FIELDS, TESTED) else None)
