"""A span from Python, against a context manager in C that does nothing."""

import os
import re
import subprocess
import sys
import sysconfig
from functools import partial

from rig import HERE, Figures, Rig, heading, in_turn, row

CALLS = 1_000_000
SPAN = 'with litl.span("solve", step=3): pass'
# Under each label, the statement, and how many events it records.
SHAPES = {
    "floor": ('with python_floor.span("solve", step=3): pass', 0),
    "a span": (SPAN, 2),
    "the same, span imported by name": ('with span("solve", step=3): pass', 2),
    "a span of no field": ('with litl.span("solve"): pass', 2),
    "a span with a text": ('with litl.span("solve", step=3, method="cg"): pass', 2),
    "a decorated call": ("decorated()", 2),
    "an event": ('litl.event("send", peer=3)', 1),
    "a counter": ('litl.counter("residual", 0.5)', 1),
}
PROGRAM = """
import sys, time, litl, python_floor
from litl import span

@litl.span
def decorated(): pass

def loop():
    start = time.process_time_ns()
    for _ in range({calls}):
        {statement}
    return (time.process_time_ns() - start) / {calls}

def empty():
    start = time.process_time_ns()
    for _ in range({calls}):
        pass
    return (time.process_time_ns() - start) / {calls}

off, bare = loop(), empty()
with litl.start(sys.argv[1]):
    print(off - bare, loop() - bare)
"""


def measure(rig: Rig, statement: str, events: int) -> Figures:
    command = [sys.executable, "-c", PROGRAM.format(calls=CALLS, statement=statement), rig.trace("python")]
    environment = rig.environment("print", {"PYTHONPATH": os.pathsep.join([rig.tool("python"), str(rig.folder)])})
    off, on = map(float, subprocess.check_output(command, env=environment).split())
    summary = subprocess.check_output([rig.programs["print"].path, "--summary", rig.trace("python")], text=True)
    if sum(map(int, re.findall(r"(?m)^ *(\d+) +(?:begin|end|event|counter) ", summary))) != events * CALLS:
        raise SystemExit(f"the trace should have {events * CALLS:,} events:\n{summary}")
    rig.remove("python")
    return {"off": off, "on": on}


def run(rig: Rig) -> None:
    heading(f"Recording from Python {sys.version.split()[0]}: CPU time, flushes included, less that of an empty loop")
    flags = ["-O2", "-shared", "-fPIC", "-isystem", sysconfig.get_path("include")]
    subprocess.run(["cc", *flags, HERE / "python_floor.c", "-o", rig.folder / "python_floor.so"], check=True)
    results = in_turn({name: partial(measure, rig, *shape) for name, shape in SHAPES.items()})
    floor = results.pop("floor")["on"]
    row("an empty context manager in C", f"{floor:.0f} ns")
    for name, got in results.items():
        text = f"{got['on']:.0f} ns, {got['on'] / floor:.2f}x that; {got['off']:.0f} ns while nothing records"
        row(name, text, "150 ns", got["on"] <= 150 if SHAPES[name][0] == SPAN else None)
