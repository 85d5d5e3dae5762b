"""litl_print on two cores against one, on the traces of four ranks."""

import os
import statistics
from functools import partial

import archives
from rig import BASELINE, ROUNDS, Rig, baseline_tool, heading, in_turn, row, timed

CHUNKS = 500
FORMATS = ("--format=text", "--format=classic", "--format=csv", "--format=jsonl", "--summary")


def run(rig: Rig) -> None:
    archives.set_up(rig)
    job = archives.generate(rig, 4, CHUNKS)
    old = archives.generate(rig, 4, CHUNKS, program="baseline ranks") if BASELINE else None
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    heading(f"litl_print on four ranks of {job.events / 4e6:.1f} M events, to /dev/null, by the wall clock")
    for option in FORMATS:
        command = [rig.tool("litl_print"), option, str(job.folder)]
        commands = {mask: ["taskset", "-c", mask, *command] for mask in (*cores, ",".join(cores))}
        if old:
            commands["baseline"] = [str(baseline_tool("litl_print")), option, str(old.folder)]
        results = in_turn({name: partial(timed, rig, command) for name, command in commands.items()}, min(ROUNDS, 3))
        ns = {name: figures["wall"] * 1e9 / job.events for name, figures in results.items()}
        # The cores of a virtual machine can differ in speed by half, so one core has their mean rate.
        one, two = statistics.harmonic_mean([ns[core] for core in cores]), ns[",".join(cores)]
        text = f"{one:.0f} ns on one core, {two:.0f} on two, {one / two:.2f}x"
        row(option, text + (f"; baseline {ns['baseline']:.0f}" if old else ""), "1.7x", one / two >= 1.7)
    for made in filter(None, (job, old)):
        made.remove()
