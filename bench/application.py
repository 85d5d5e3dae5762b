"""A real MPI application, LAMMPS on two ranks: what recording adds, and each step after it."""

import json
import subprocess
from functools import partial

from allocations import number
from heap import expect
from rig import HERE, MPIRUN, Figures, Rig, heading, in_turn, measure, row

LAMMPS = ["lmp", "-log", "none", "-in", str(HERE / "liquid.lammps")]
MODULES = "mpi,malloc,io,cpu"


def simulate(rig: Rig, *tracer: str) -> Figures:
    figures, text = measure(rig, [*MPIRUN, *tracer, *LAMMPS], subprocess.STDOUT)
    return figures | {"steps": number(r"^Loop time of (\S+) on 2 procs", text)}


def run(rig: Rig) -> None:
    heading("LAMMPS on two ranks: the whole job, and its time steps alone")
    got = in_turn(
        {
            "untraced": partial(simulate, rig),
            "litl_record --mpi": partial(simulate, rig, rig.tool("litl_record"), "--mpi", "-o", "liquid.litl", "--"),
            "--trace " + MODULES: partial(simulate, rig, rig.tool("litl_record"), "--trace", MODULES, "-o", "liquid.timed", "--"),
            "heaptrack": partial(simulate, rig, "sh", "-c", 'exec heaptrack -o "liquid.$$" "$@"', "sh"),
        },
        9,
    )
    for name, figures in got.items():
        shares = (f"{figures[key]:.2f} s, {figures[key] / got['untraced'][key]:.3f}x" for key in ("wall", "steps"))
        is_met = figures["wall"] <= 1.02 * got["untraced"]["wall"]
        row(name, "; ".join(shares), "at most 1.02x", is_met if MODULES in name else None)

    steps = {
        "litl_merge": ["-o", "liquid.all", "liquid.r0.litl", "liquid.r1.litl"],
        "litl_heap": ["report", "-o", "liquid.html", "liquid.all"],
        "litl_convert": ["-o", "liquid.pftrace", "liquid.all"],
    }
    for name, words in steps.items():
        row(f"{name} {words[0]}".removesuffix(" -o"), f"{measure(rig, [rig.tool(name), *words], subprocess.DEVNULL)[0]['wall']:.2f} s")
    answer = json.loads(measure(rig, [rig.tool("litl_heap"), "--json", "liquid.all"])[1])
    expect("LAMMPS", answer["complete"] and not answer["unmatched_frees"], answer)
    row("its trace", f"{answer['allocations']:,} allocations, {(rig.folder / 'liquid.all').stat().st_size / 2**20:.1f} MiB")
    for path in rig.folder.glob("liquid.*"):
        path.unlink()
