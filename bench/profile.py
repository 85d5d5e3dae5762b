"""The rate and the memory of litl_profile flat, and how they grow with events and with ranks."""

import json
import subprocess
from functools import partial

import mpi
from rig import HERE, Figures, Rig, heading, in_turn, measure, row

EVENTS = 100_000_000
RANKS = 1000


def record_spans(rig: Rig, ranks: int, events: int) -> None:
    for rank in range(ranks):
        settings = {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(ranks)}
        command = [str(rig.programs["spans"].path), str(rig.trace("profile") / f"r{rank}.litl"), str(events // ranks)]
        subprocess.run(command, env=rig.environment("spans", settings), check=True)


def record_module(rig: Rig, module: str, program: str, *words: str) -> None:
    command = [rig.tool("litl_record"), "--trace", module, "-o", "run.litl", str(rig.programs[program].path), *words]
    environment = rig.environment(program, mpi.ALONE)
    subprocess.run(command, cwd=rig.trace("profile"), env=environment, stdout=subprocess.DEVNULL, check=True)


def ask(rig: Rig, command: str) -> Figures:
    figures, text = measure(rig, [rig.tool("litl_profile"), command, "--json", "--jobs=1", str(rig.trace("profile"))])
    answer = json.loads(text)
    if not answer["complete"]:
        raise SystemExit(f"the trace should be whole: {answer['notes']}")
    return figures | {"events": answer["events"]}


def show(rig: Rig, label: str, record: "partial[None]", has_target: bool = True) -> Figures:
    rig.remove("profile")
    rig.trace("profile").mkdir()
    record()
    results = in_turn({command: partial(ask, rig, command) for command in ("flat", "tree")}, 3)
    rig.remove("profile")
    flat, tree = results["flat"], results["tree"]
    rate = flat["events"] / flat["cpu"] / 1e6
    text = f"{rate:.0f} million a second, {flat['resident'] / 2**20:.0f} MiB; tree {tree['events'] / tree['cpu'] / 1e6:.0f}"
    is_met = rate >= 50 and flat["resident"] <= 256 << 20
    row(label, f"{text}, {tree['resident'] / 2**20:.0f} MiB", "50 million, 256 MiB", is_met if has_target else None)
    return flat


def show_growth(label: str, small: Figures, large: Figures) -> None:
    ratio = large["cpu"] / small["cpu"]
    row(label, f"{ratio:.1f} times the time", "at most 13", ratio <= 13)


def run(rig: Rig) -> None:
    heading("litl_profile flat on one core: events a second of CPU time, and memory")
    rig.compile("spans", "profile.c", [f"-I{HERE.parent}/src/include"], rig.folder.parent / ".libs")
    rig.compile("instrumented", "functions.c", ["-finstrument-functions"])
    rig.compile("mpi", "mpi_calls.c", subprocess.check_output(["pkg-config", "--cflags", "--libs", "ompi-c"], text=True).split())
    small = show(rig, "10 million events of litl.h", partial(record_spans, rig, 1, EVENTS // 10), False)
    show_growth("ten times the events", small, show(rig, "100 million", partial(record_spans, rig, 1, EVENTS)))
    small = show(rig, f"10 million in {RANKS // 10} ranks", partial(record_spans, rig, RANKS // 10, EVENTS // 10), False)
    show_growth("ten times the ranks", small, show(rig, f"100 million in {RANKS:,}", partial(record_spans, rig, RANKS, EVENTS)))
    show(rig, "functions in a random order", partial(record_module, rig, "functions", "instrumented", "tree", "10000000"))
    show(rig, "Irecv, Isend, Waitall", partial(record_module, rig, "mpi", "mpi", "exchange", "500"))
