"""What Python's frames cost beside memray's, both with native frames, less each one's start."""

import json
import os
import statistics
from pathlib import Path

from allocations import LONG_ROUNDS, Way, execute, number, time_at_once
from rig import HERE, Rig, heading, row

COUNT_RECORDS = """import memray, sys
print("records", sum(memray.AllocatorType(r.allocator).name not in ("FREE", "PYMALLOC_FREE", "MUNMAP", "MMAP")
                     for r in memray.FileReader(sys.argv[1]).get_allocation_records()))"""


def cpu_times(rig: Rig, python: str, script: str, has_objects: bool) -> list[float]:
    """Gives those of the plain run, ours and memray's, which share a core so as to see the same drift."""
    words, own = [str(HERE / "python_scripts.py"), script], {"PYTHONMALLOC": "pymalloc", "OPENBLAS_NUM_THREADS": "1"}
    ours = [rig.tool("litl_record"), "-o", str(rig.trace("record")), *["--python-objects"] * has_objects, python]
    theirs = [python, "-m", "memray", "run", "-q", "--native", "-o", str(rig.trace("memray"))]
    theirs += ["--trace-python-allocators"] * has_objects
    ways = [Way([python, *words], own), Way(ours + words, own, rig.trace("record"))]
    ways.append(Way(theirs + words, own, rig.trace("memray")))
    rounds = [time_at_once(rig, ways, {max(os.sched_getaffinity(0))}) for _ in range(LONG_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds)]


def compare(rig: Rig, python: str, has_objects: bool, target: int) -> None:
    starts = cpu_times(rig, python, "nothing", has_objects)
    row("starting, with NumPy", f"{starts[0]:.2f} s; we add {starts[1] - starts[0]:.2f}, memray {starts[2] - starts[0]:.2f}")
    for script in "arrays", "records", "trees":
        plain, ours, theirs = (whole - start for whole, start in zip(cpu_times(rig, python, script, has_objects), starts))
        count = json.loads(execute(rig, [rig.tool("litl_heap"), "stats", "--json", str(rig.trace("record"))])[1])["allocations"]
        if count < 500000:
            their_count = number(r"^records (\d+)", execute(rig, [python, "-c", COUNT_RECORDS, str(rig.trace("memray"))])[1])
            row(f"{script}: allocations", f"{count:,}; memray, which starts later, {their_count:,.0f}")
        share = (ours - plain) / (theirs - plain)
        text = f"{share:.3f} of memray's; {(ours - plain) / count * 1e9:.0f} ns an allocation; {ours / plain:.2f} times"
        row(f"{script}: CPU added", text, f"1/{target}", share <= 1 / target)
        sizes = [rig.trace(name).stat().st_size / 1e6 for name in ("record", "memray")]
        row(f"{script}: file", f"{sizes[0]:.1f} MB; memray {sizes[1]:.1f}")
    rig.remove("record")
    rig.remove("memray")


def run(rig: Rig) -> None:
    python = str(Path(os.environ["LITL_PYTHONS"]) / "memray/bin/python")
    heading("Python's frames, beside memray --native")
    compare(rig, python, False, 5)
    heading("--python-objects, beside memray --native --trace-python-allocators")
    compare(rig, python, True, 4)
