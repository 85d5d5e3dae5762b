"""The cost of an uncontended lock and of a parallel region, beside untraced and EZTrace."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

from rig import HERE, Figures, Program, Rig, heading, in_turn, row

LOCKS, REGIONS = 500_000, 50_000


def measure(rig: Rig, program: str, kind: str, prefix: list[str], settings: dict[str, str]) -> Figures:
    """Runs in an empty folder, so that all that is left there is the trace."""
    folder, rounds = rig.trace("locks"), REGIONS if kind == "parallel" else LOCKS
    rig.remove("locks")
    folder.mkdir()
    command = [*prefix, str(rig.programs[program].path), kind, str(rounds)]
    done = subprocess.run(command, cwd=folder, env=rig.environment(program, settings), text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return {"ns": float(re.findall(r"^[\d.]+$", done.stdout, re.MULTILINE)[0]), "bytes": size / rounds}


def with_litl(rig: Rig, program: str, kind: str) -> Figures:
    module = "omp" if kind == "parallel" else "pthread"
    figures = measure(rig, program, kind, [rig.tool("litl_record"), "--trace", module, "-o", "run.litl"], {})
    summary = subprocess.check_output([rig.tool("litl_print"), "--summary", rig.trace("locks")], text=True)
    events = re.search(r"^ *events +(\d+)$", summary, re.MULTILINE)
    if not events or int(events[1]) < (9 * REGIONS if module == "omp" else 5):
        raise SystemExit(f"the trace lacks events:\n{summary}")
    return figures


def with_eztrace(rig: Rig, kind: str) -> Figures:
    library = str(next(Path(os.environ["LITL_EZTRACE"]).glob("usr/lib/*/libeztrace-lib.so")).parent)
    settings = {"LD_LIBRARY_PATH": library, "EZTRACE_LIBRARY_PATH": library, "EZTRACE_TRACE": "pthread"}
    return measure(rig, "gcc", kind, [], settings | {"LD_PRELOAD": "libeztrace-lib.so:libeztrace-pthread.so"})


def compare(rig: Rig, program: str, kind: str, label: str) -> None:
    jobs = {"plain": partial(measure, rig, program, kind, [], {}), "ours": partial(with_litl, rig, program, kind)}
    results = in_turn(jobs if kind == "parallel" else jobs | {"eztrace": partial(with_eztrace, rig, kind)})
    plain, ours = results["plain"]["ns"], results["ours"]
    text = f"{ours['ns'] - plain:+.1f} ns on {plain:.1f} ns, {ours['bytes']:.1f} bytes"
    if theirs := results.get("eztrace"):
        text += f"; EZTrace {theirs['ns'] - plain:+.0f} ns, {theirs['bytes']:.0f} bytes"
    row(label, text)


def run(rig: Rig) -> None:
    heading("Time and bytes added to an uncontended lock and unlock, and to an empty region of two threads")
    for compiler in ("gcc", "clang"):
        program = rig.programs[compiler] = Program(rig.folder / f"locks_{compiler}")
        subprocess.run([compiler, "-O2", "-fopenmp", "-o", program.path, HERE / "locks.c"], check=True)
    for kind in ("mutex", "rwlock", "semaphore"):
        compare(rig, "gcc", kind, kind)
    compare(rig, "gcc", "parallel", "region, libgomp")
    compare(rig, "clang", "parallel", "region, libomp")
    rig.remove("locks")
