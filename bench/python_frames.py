"""What Python's frames cost beside memray's, both with native frames.

The scripts time themselves after their imports, which leaves out memray's slow start and its compression at the end."""

import json
import os
import statistics
from pathlib import Path

from allocations import ROUNDS, Way, execute, time_at_once
from rig import HERE, Figures, Rig, heading, row

NAMES = "plain", "record", "memray", "floor"


def run_together(rig: Rig, script: str, has_objects: bool) -> Figures:
    """The runs share a core, and so see the same drift."""
    python = str(Path(os.environ["LITL_PYTHONS"]) / "memray/bin/python")
    ours = [rig.tool("litl_record"), "-o", str(rig.trace("record")), *["--python-objects"] * has_objects, python]
    theirs = [python, "-m", "memray", "run", "-q", "--native", "-o", str(rig.trace("memray"))]
    theirs += ["--trace-python-allocators"] * has_objects
    floor = [ours[0], "--depth=0", "-o", str(rig.trace("floor")), *ours[3:]]
    settings = {"PYTHONMALLOC": "pymalloc", "OPENBLAS_NUM_THREADS": "1"}
    ways = [Way([*words, str(HERE / "python_scripts.py"), script, f"{name}.seconds"], settings, rig.trace(name))
            for name, words in zip(NAMES, ([python], ours, theirs, floor))]
    whole = time_at_once(rig, ways, {max(os.sched_getaffinity(0))})
    own = [float((rig.folder / f"{name}.seconds").read_text()) for name in NAMES]
    plain, with_ours, with_theirs, with_floor = whole if script == "nothing" else own
    stats = json.loads(execute(rig, [rig.tool("litl_heap"), "stats", "--json", str(rig.trace("record"))])[1])
    return {"plain": plain, "ours": with_ours - plain, "theirs": with_theirs - plain, "slowing": with_ours / plain,
            "share": (with_ours - plain) / (with_theirs - plain), "allocations": stats["allocations"],
            "floor": (with_floor - plain) / (with_theirs - plain),
            "our size": rig.trace("record").stat().st_size / 1e6, "their size": rig.trace("memray").stat().st_size / 1e6}


def measure(rig: Rig, script: str, has_objects: bool) -> Figures:
    rounds = [run_together(rig, script, has_objects) for _ in range(ROUNDS)]
    return {key: statistics.median(figures[key] for figures in rounds) for key in rounds[0]}


def compare(rig: Rig, scripts: list[str], has_objects: bool, target: int) -> None:
    start = measure(rig, "nothing", has_objects)
    row("starting, with NumPy", f"{start['plain']:.2f} s; we add {start['ours']:.2f}, memray {start['theirs']:.2f}")
    for script in scripts:
        got = measure(rig, script, has_objects)
        count = got["allocations"] - start["allocations"]
        text = f"{got['share']:.3f} of memray's; {got['ours'] / count * 1e9:.0f} ns an allocation; {got['slowing']:.2f}x"
        row(f"{script}: CPU added", text, f"1/{target}", got["share"] <= 1 / target)
        row(f"{script}: with no stacks at all", f"{got['floor']:.3f}")
        row(f"{script}: {count / 1e6:.1f} million allocations", f"{got['our size']:.1f} MB; memray {got['their size']:.1f}")
    for name in NAMES:
        rig.remove(name)


def run(rig: Rig) -> None:
    heading("Python's frames, beside memray --native")
    compare(rig, ["arrays", "records"], False, 5)
    heading("--python-objects, beside memray --native --trace-python-allocators")
    compare(rig, ["arrays", "records", "trees"], True, 4)
