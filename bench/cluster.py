"""Four ranks' traces on two cores against one, and on two MPI workers against one; and what a large job costs worker 0."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

from rig import HERE, MPIRUN, ROUNDS, Figures, Rig, baseline_tool, heading, in_turn, measure, row

RANKS = 4
TARGET = 1.7
MANY_RANKS = 10_000


def ask(rig: Rig, answers: dict[str, list[str]], command: list[str]) -> Figures:
    figures, text = measure(rig, command)
    answers.setdefault(text, command)
    return figures


def run_at_once(commands: list[list[str]]) -> Figures:
    start = time.monotonic()
    children = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
    if any([child.wait() for child in children]):
        raise SystemExit(f"one of {commands} failed")
    return {"wall": time.monotonic() - start}


def compare(rig: Rig, label: str, tool: str, words: list[str]) -> None:
    """Each worker has one thread. The launcher's start is measured with --version, and taken off."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    one, two = (["taskset", "-c", cores] for cores in (f"{first}", f"{first},{second}"))
    parallel = rig.tool(f"{tool}_mpi")
    commands = {"one": [*one, rig.tool(tool), *words], "two": [*two, rig.tool(tool), *words]}
    commands |= {f"{n} workers": [*MPIRUN[:-1], str(n), parallel, "--jobs=1", *words] for n in (1, 2)}
    answers: dict[str, list[str]] = {}
    jobs = {name: partial(ask, rig, answers, command) for name, command in commands.items()}
    jobs["start"] = partial(ask, rig, {}, [*MPIRUN, parallel, "--version"])
    jobs["copies"] = partial(run_at_once, [["taskset", "-c", f"{core}", rig.tool(tool), *words] for core in (first, second)])
    if baseline := baseline_tool(tool):
        jobs["baseline"] = partial(ask, rig, {}, [*two, baseline, *words])
        if subprocess.run([baseline, *words], capture_output=True).returncode:
            del jobs["baseline"]
    wall = {name: got["wall"] for name, got in in_turn(jobs, min(ROUNDS, 4), min).items()}
    if len(answers) != 1:
        raise SystemExit(f"{label}: the answers differ\n" + "".join(f"$ {' '.join(command)}\n{text}" for text, command in answers.items()))
    ratio = wall["one"] / wall["two"]
    before = f"; the baseline takes {wall['baseline']:.2f} s" if "baseline" in wall else ""
    row(f"{label}, two cores", f"{wall['one']:.2f} to {wall['two']:.2f} s, {ratio:.2f} times{before}", f"{TARGET} times", ratio >= TARGET)
    row("the machine's own bound", f"a copy on each core does {2 * wall['one'] / wall['copies']:.2f} times the work of one")
    alone, shared = wall["1 workers"], wall["2 workers"]
    ratio = (alone - wall["start"]) / (shared - wall["start"])
    text = f"{alone:.2f} to {shared:.2f} s, {ratio:.2f} times without {wall['start']:.2f} s to start"
    row(f"{label}, two workers", text, f"{TARGET} times", ratio >= TARGET)


def new_folder(rig: Rig) -> Path:
    rig.remove("cluster")
    rig.trace("cluster").mkdir()
    return rig.trace("cluster")


def write_halo(rig: Rig, ranks: int, events: int) -> str:
    subprocess.run([str(rig.programs["halo"].path), str(new_folder(rig)), str(ranks), str(events)], stdout=subprocess.DEVNULL, check=True)
    return str(rig.trace("cluster"))


def show_fixed_costs(rig: Rig) -> None:
    """The ranks have next to no events, so what is left is the cost of each rank."""
    folder = write_halo(rig, MANY_RANKS, MANY_RANKS * 100)
    jobs = {f"{n}": partial(ask, rig, {}, [rig.tool("litl_profile"), "flat", f"--jobs={n}", "--rank=0", folder]) for n in (1, 2)}
    jobs |= {word: partial(ask, rig, {}, [rig.tool("litl_profile"), word, "--jobs=1", folder]) for word in ("flat", "waits")}
    got = in_turn(jobs, min(ROUNDS, 2), min)
    each = {name: figures["wall"] / MANY_RANKS * 1e6 for name, figures in got.items()}
    row(f"opening {MANY_RANKS:,} files", f"{each['1']:.0f} us each, {each['2']:.0f} us on two threads")
    row("with 100 events in each", f"flat {each['flat']:.0f} us a rank, waits {each['waits']:.0f} us")


def run(rig: Rig) -> None:
    heading(f"{RANKS} ranks' traces, by the wall clock")
    if len(os.sched_getaffinity(0)) < 2:
        row("skipped", "it needs two cores")
        return
    build = rig.folder.parent
    rig.compile("halo", "halo.c", ["-D_GNU_SOURCE", f"-I{build}", f"-I{HERE.parent}/src", f"-I{HERE.parent}/src/include",
                                   str(build / ".libs/libcore.a"), "-lzstd"])
    storm = [rig.tool("litl_record"), "-o", str(new_folder(rig) / "run.litl"), "--", str(rig.programs["storm"].path), "1", "6000000"]
    subprocess.run([*MPIRUN[:-1], str(RANKS), *storm], stdout=subprocess.DEVNULL, check=True)
    compare(rig, "litl_heap", "litl_heap", [str(rig.trace("cluster"))])
    compare(rig, "flat", "litl_profile", ["flat", write_halo(rig, RANKS, 160_000_000)])
    compare(rig, "waits", "litl_profile", ["waits", write_halo(rig, RANKS, 12_000_000)])
    show_fixed_costs(rig)
    rig.remove("cluster")
