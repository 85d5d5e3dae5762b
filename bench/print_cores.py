"""litl_print on two cores against one, on the traces of four ranks."""

import os
from functools import partial

import archives
from rig import BASELINE, Rig, baseline_tool, heading, in_turn, row, timed

CHUNKS = 300
FORMATS = ("--format=text", "--format=classic", "--format=csv", "--format=jsonl", "--summary")


def run(rig: Rig) -> None:
    archives.set_up(rig)
    job = archives.generate(rig, 4, CHUNKS)
    old = archives.generate(rig, 4, CHUNKS, program="baseline ranks") if BASELINE else None
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    heading(f"litl_print on four ranks of {job.events / 4e6:.1f} M events, to /dev/null, by the wall clock")
    for option in FORMATS:
        command = [rig.tool("litl_print"), option, str(job.folder)]
        commands = {"one": ["taskset", "-c", cores[0], *command], "two": ["taskset", "-c", ",".join(cores), *command]}
        if old:
            commands["baseline"] = [str(baseline_tool("litl_print")), option, str(old.folder)]
        results = in_turn({name: partial(timed, rig, command) for name, command in commands.items()}, 5)
        ns = {name: figures["wall"] * 1e9 / job.events for name, figures in results.items()}
        gain = ns["one"] / ns["two"]
        text = f"{ns['one']:.0f} ns on one core, {ns['two']:.0f} on two, {gain:.2f}x"
        row(option, text + (f"; baseline {ns['baseline']:.0f}" if old else ""), "1.7x", gain >= 1.7)
    for made in filter(None, (job, old)):
        made.remove()
