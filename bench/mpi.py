"""The time and the bytes that tracing adds to an MPI call, against EZTrace."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

from rig import Figures, Rig, heading, in_turn, row

ROUNDS = 100  # of 15,000 calls
LOOPS = {"exchange": "Irecv, Isend, Waitall", "allreduce": "Allreduce", "poll": "a fruitless Test"}
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}


def measure(rig: Rig, loop: list[str], prefix: list[str], settings: dict[str, str]) -> Figures:
    """Runs in an empty folder, so that all that is left there is the trace."""
    folder = rig.trace("mpi")
    rig.remove("mpi")
    folder.mkdir()
    command = [*prefix, str(rig.programs["mpi"].path), loop[0], str(ROUNDS), *loop[1:]]
    environment = rig.environment("mpi", ALONE | settings)
    done = subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    figures = {name: float(value) for name, value in re.findall(r"^(\w+) (\S+)$", done.stdout, re.MULTILINE)}
    figures["bytes"] = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / figures["calls"]
    return figures


def with_litl(rig: Rig, loop: list[str]) -> Figures:
    figures = measure(rig, loop, [rig.tool("litl_record"), "--trace", "mpi", "-o", "run.litl"], {})
    summary = subprocess.check_output([rig.tool("litl_print"), "--summary", rig.trace("mpi")], text=True)
    events = re.search(r"^ *events +(\d+)$", summary, re.MULTILINE)
    if not events or int(events[1]) < 2 * figures["calls"] * (loop[0] != "poll"):
        raise SystemExit(f"the trace should have two events for each call:\n{summary}")
    return figures


def with_eztrace(rig: Rig, loop: list[str]) -> Figures:
    library = str(next(Path(os.environ["LITL_EZTRACE"]).glob("usr/lib/*/libeztrace-lib.so")).parent)
    settings = {"LD_LIBRARY_PATH": library, "EZTRACE_LIBRARY_PATH": library, "EZTRACE_TRACE": "openmpi"}
    return measure(rig, loop, [], settings | {"LD_PRELOAD": "libeztrace-lib.so:libeztrace-openmpi.so"})


def build(rig: Rig) -> None:
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "ompi-c"], text=True).split()
    rig.compile("mpi", "mpi_calls.c", flags)


def run_in_ring(rig: Rig) -> None:
    heading("CPU time added to an MPI call by a ring of 8 MiB, which counts messages, and by a file")
    build(rig)
    record = [rig.tool("litl_record"), "--trace", "mpi", "-o", "run.litl"]
    for loop, label in (LOOPS | {"steps": "the first, with a new tag each time"}).items():
        results = in_turn({"ring": partial(measure, rig, [loop], [*record, "--ring", "8M"], {}),
                           "file": partial(measure, rig, [loop], record, {})})
        ring, file = results["ring"]["added_ns"], results["file"]["added_ns"]
        each = (ring - file) / (8 / 3 if loop in ("exchange", "steps") else 2)
        row(label, f"{ring:.1f} ns, and {file:.1f} ns to a file: {each:+.1f} ns an event", "5 ns an event", each <= 5)
    rig.remove("mpi")


def run(rig: Rig) -> None:
    heading("CPU time and bytes added to an MPI call, flushes included")
    build(rig)
    for loop, label in LOOPS.items():
        jobs = {"ours": partial(with_litl, rig, [loop]), "threads": partial(with_litl, rig, [loop, "threads"])}
        results = in_turn(jobs | {"eztrace": partial(with_eztrace, rig, [loop])})
        ours, theirs = results["ours"], results["eztrace"]
        ratio, has_target = theirs["added_ns"] / ours["added_ns"], loop != "poll"
        text = f"{ours['added_ns']:.1f} ns, 1/{ratio:.1f} of EZTrace's {theirs['added_ns']:.0f} ns"
        row(label, f"{text}; floor {ours['floor_ns']:.1f} ns", "1/6", ratio >= 6 if has_target else None)
        text = f"{ours['bytes']:.2f} bytes, and EZTrace {theirs['bytes']:.1f}"
        row("", text, "5 bytes", ours["bytes"] <= 5 if has_target else None)
        row("  with MPI_THREAD_MULTIPLE", f"{results['threads']['added_ns']:.1f} ns")
    rig.remove("mpi")
