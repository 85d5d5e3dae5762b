"""What sampling on the CPU clock takes from a program, beside perf record and a bare interrupt."""

import subprocess
from functools import partial

from rig import Figures, Rig, heading, in_turn, measure, row


def lose(rig: Rig, wrapper: list[str], mode: str = "") -> Figures:
    trace = rig.trace("cpu")
    rig.remove("cpu")
    figures, text = measure(rig, [*wrapper, str(rig.programs["interrupted"].path), mode], subprocess.DEVNULL)
    share, tick_rate = text.split()
    size = trace.stat().st_size if trace.exists() else 0
    return {"lost": 100 * float(share), "tick_rate": float(tick_rate), "bytes": size / figures["cpu"]}


def count_samples(rig: Rig) -> int:
    command = [str(rig.programs["print"].path), "--name=cpu_sample", str(rig.trace("cpu"))]
    return subprocess.check_output(command, text=True).count("cpu_ns=")


def run(rig: Rig) -> None:
    heading("Sampling on the CPU clock: time taken from a busy thread, 30 calls deep")
    rig.compile("interrupted", "interrupted.c", [])
    tick_rate = int(lose(rig, [])["tick_rate"])
    ours = [str(rig.programs["record"].path), "-o", str(rig.trace("cpu")), "--trace=cpu"]
    perf = ["perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf", "-o", str(rig.trace("cpu"))]

    def sample(rate: int) -> Figures:
        return lose(rig, [*ours, f"--cpu-rate={rate}"]) | {"samples": count_samples(rig)}

    results = in_turn(
        {
            "untraced": partial(lose, rig, []),
            "a bare interrupt at 1 kHz": partial(lose, rig, [], "interrupt"),
            "cpu at 1 kHz": partial(sample, 1000),
            f"cpu by default, at {tick_rate} Hz": partial(sample, tick_rate),
            "perf record, DWARF, at 1 kHz": partial(lose, rig, perf),
        }
    )
    untraced = results.pop("untraced")["lost"]
    for label, got in results.items():
        added = got["lost"] - untraced
        text = f"{added:+.2f}%" + (f", {got['bytes'] / 1e3:,.0f} kB a second" if got["bytes"] else "")
        text += f", {got['samples']:.0f} samples" if "samples" in got else ""
        row(label, text, "at most 1%", added <= 1 if "samples" in got else None)
    rig.remove("cpu")
