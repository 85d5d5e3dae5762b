"""The Fortran module's calls against the macros of litl.h."""

import re
import subprocess
from functools import partial

from rig import HERE, Figures, Rig, heading, in_turn, row

CALLS = 1_000_000
SHAPES = ("event", "counter", "3 fields", "3 fields in an array")


def build(rig: Rig) -> None:
    sources = [HERE.parent / "src/bindings/fortran/litl.f90", HERE / "fortran.f90"]
    subprocess.run(["gfortran", "-O2", "-c", *sources], cwd=rig.folder, check=True)
    objects = [str(rig.folder / f"{source.stem}.o") for source in sources]
    flags = [f"-I{HERE.parent}/src/include", *objects, "-lgfortran"]
    rig.compile("fortran", "fortran.c", flags, rig.programs["named"].library)


def measure(rig: Rig, shape: int) -> Figures:
    command = [rig.programs["fortran"].path, rig.trace("fortran"), str(shape), str(CALLS)]
    printed = subprocess.check_output(command, env=rig.environment("fortran"), text=True)
    summary = subprocess.check_output([rig.programs["print"].path, "--summary", rig.trace("fortran")], text=True)
    if not re.search(rf"^ *events +{2 * CALLS}$", summary, re.MULTILINE):
        raise SystemExit(f"the trace should have {2 * CALLS:,} events:\n{summary}")
    rig.remove("fortran")
    return {label: float(ns) for label, ns in map(str.split, printed.splitlines())}


def run(rig: Rig) -> None:
    heading("A Fortran call: CPU time, flushes included")
    build(rig)
    results = in_turn({name: partial(measure, rig, shape) for shape, name in enumerate(SHAPES)})
    for state in ("recording", "paused"):
        for name, got in results.items():
            ours, macro = got[f"fortran_{state}"], got[f"c_{state}"]
            row(f"{name}, {state}", f"{ours:.1f} ns, {ours / macro:.1f}x the C macro's {macro:.1f} ns")
