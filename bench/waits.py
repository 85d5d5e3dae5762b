"""The rate and the memory of litl_profile waits and path, and how they grow with events and with ranks."""

import json
import shutil
import subprocess
from functools import partial

from rig import HERE, Figures, Rig, baseline_tool, heading, in_turn, measure, row, timed

EVENTS = 100_000_000
RANKS = 1000
FEW_RANKS = 16


def ask_waits(rig: Rig, waited: int) -> Figures:
    figures, text = measure(rig, [rig.tool("litl_profile"), "waits", "--jobs=1", "--json", "-n", "20", str(rig.trace("waits"))])
    if json.loads(text)["waited_ns"] != waited:
        raise SystemExit(f"the waits should add up to {waited} ns")
    return figures


def compare_with_otf2(rig: Rig, waited: int) -> None:
    folder = rig.folder / "waits_otf2"
    folder.mkdir()
    subprocess.run([rig.tool("litl_convert"), "-o", str(folder / "job.otf2"), str(rig.trace("waits"))], check=True)
    reading = partial(timed, rig, ["otf2-print", "--silent", str(folder / "job.otf2")])
    jobs = {"ours": partial(ask_waits, rig, waited), "otf2": reading}
    if baseline := baseline_tool("litl_profile"):
        jobs["baseline"] = partial(timed, rig, [baseline, "waits", "--json", "-n", "20", str(rig.trace("waits"))])
    results = in_turn(jobs, 3)
    ratio = results["otf2"]["cpu"] / results["ours"]["cpu"]
    row("against otf2-print --silent", f"{ratio:.1f} times its rate", "5 times", ratio >= 5)
    if baseline:
        row("against the baseline", f"{results['baseline']['cpu'] / results['ours']['cpu']:.1f} times its rate")
    shutil.rmtree(folder)


def show(rig: Rig, ranks: int, events: int, has_peer: bool = False) -> float:
    rig.remove("waits")
    rig.trace("waits").mkdir()
    waited = int(subprocess.check_output([str(rig.programs["halo"].path), str(rig.trace("waits")), str(ranks), str(events)]))
    finding_path = partial(timed, rig, [rig.tool("litl_profile"), "path", "--jobs=1", str(rig.trace("waits"))])
    waits, path = in_turn({"waits": partial(ask_waits, rig, waited), "path": finding_path}, 1 if events == EVENTS else 3).values()
    texts = [f"{events / got['cpu'] / 1e6:.1f} million a second, {got['resident'] / 2**20:.0f} MiB" for got in (waits, path)]
    is_met = max(waits["resident"], path["resident"]) <= 256 << 20
    row(f"{events // 10**6} million events, {ranks:,} ranks", f"{texts[0]}; path {texts[1]}", "256 MiB", is_met)
    if has_peer:
        compare_with_otf2(rig, waited)
    rig.remove("waits")
    return waits["cpu"]


def show_growth(label: str, small: float, large: float) -> None:
    row(label, f"{large / small:.1f} times the time", "at most 13", large / small <= 13)


def compile_halo(rig: Rig) -> None:
    build = rig.folder.parent
    rig.compile("halo", "halo.c", ["-D_GNU_SOURCE", f"-I{build}", f"-I{HERE.parent}/src", f"-I{HERE.parent}/src/include",
                                   str(build / ".libs/libcore.a"), "-lzstd"])


def run(rig: Rig) -> None:
    heading("litl_profile waits: a halo exchange and an MPI_Allreduce, in CPU time on one core")
    compile_halo(rig)
    show_growth("ten times the events", show(rig, FEW_RANKS, EVENTS // 10, True), show(rig, FEW_RANKS, EVENTS))
    show_growth("ten times the ranks", show(rig, RANKS // 10, EVENTS // 10), show(rig, RANKS, EVENTS))
