"""What litl_record --summary writes and costs, beside heaptrack and a full trace."""

import json
from functools import partial

from allocations import (
    LONG_ROUNDS,
    execute,
    number,
    slowing_in_turn,
    slowing_on_one_core,
    time_plain,
    traced,
    workloads,
)
from rig import Rig, heading, row


def run_heaptrack(rig: Rig, command: list[str]) -> tuple[float, float, int]:
    """Gives its CPU time, its count of allocations and the size of its file."""
    cpu, output = execute(rig, ["heaptrack", "-o", "heaptrack", *command])
    (path,) = rig.folder.glob("heaptrack.*")
    size = path.stat().st_size
    path.unlink()
    return cpu, number(r"^\s*allocations:\s*(\d+)", output), size


def compare(rig: Rig, command: list[str], has_threads: bool) -> None:
    slowing = partial(slowing_in_turn if has_threads else slowing_on_one_core, rig, command)
    plain = time_plain(rig, command)["cpu"]
    theirs, count, their_size = run_heaptrack(rig, command)
    ways = [traced(rig, command, "summary", "--summary"), traced(rig, command, "record")]
    ours, full = (added * plain for added in slowing(ways, 1 if has_threads else LONG_ROUNDS))

    heap = rig.programs["record"].path.with_name("litl_heap")
    counted = json.loads(execute(rig, [str(heap), "stats", "--json", str(rig.trace("summary"))])[1])["allocations"]
    if abs(counted / count - 1) > 0.01:
        raise SystemExit(f"the summary counts {counted} allocations, and heaptrack {count}")
    size, full_size = (rig.trace(name).stat().st_size for name in ("summary", "record"))
    text = f"{size / 1024:,.0f} KiB; heaptrack {their_size / 1024:,.0f}, a full trace {full_size / 1024:,.0f}"
    row("file", text, "smaller than heaptrack's", size < their_size)
    row("recording", f"adds {ours:.2f} s; heaptrack {theirs - plain:.2f}, a full trace {full:.2f}")
    for name in ("summary", "record"):
        rig.remove(name)


def run(rig: Rig) -> None:
    for name, command in workloads(rig).items():
        heading(f"A summary: {name}")
        compare(rig, command, has_threads=name == "storm")
