"""Builds the benchmark programs, runs them in turn, and prints rows of results."""

import os
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Optional

Figures = dict[str, float]
Job = Callable[[], Figures]
Pick = Callable[[list[float]], float]

HERE = Path(__file__).resolve().parent
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "7"))
# The source folder of another commit, built in its build/main; see ./dev bench --against.
BASELINE = Path(os.environ["LITL_BASELINE"]) if "LITL_BASELINE" in os.environ else None
MPIRUN = ["env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1"]
MPIRUN += ["mpirun", "-n", "2"]


@dataclass
class Program:
    """A benchmark program, and the folder of the liblitl that it runs on."""

    path: Path
    library: Optional[Path] = None


@dataclass
class Rig:
    """The programs, by name, and the folder that their traces go to."""

    folder: Path
    programs: dict[str, Program] = field(default_factory=dict)

    def compile(self, name: str, source: str, flags: list[str], library: Optional[Path] = None) -> None:
        output = self.folder / name
        link = [f"-L{library}", "-llitl"] if library else []
        compiler = os.environ.get("CC", "cc")
        command = [compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-o", str(output), str(HERE / source)]
        subprocess.run(command + flags + link, check=True)
        self.programs[name] = Program(output, library)

    def environment(self, name: str, settings: Optional[dict[str, str]] = None) -> dict[str, str]:
        environment = {key: value for key, value in os.environ.items() if not key.startswith("LITL_")}
        if self.programs[name].library:
            environment["LD_LIBRARY_PATH"] = str(self.programs[name].library)
        return environment | (settings or {})

    def tool(self, name: str) -> str:
        """The path of something that the build has made."""
        return str(self.folder.parent / name)

    def trace(self, name: str) -> Path:
        return self.folder / f"{name}.trace"

    def remove(self, name: str) -> None:
        shutil.rmtree(self.trace(name), ignore_errors=True)
        self.trace(name).unlink(missing_ok=True)

    def run(
        self,
        name: str,
        measure: str,
        events: int,
        values: str = "random",
        threads: int = 1,
        settings: Optional[dict[str, str]] = None,
        keep: bool = False,
        trace_of: Optional[str] = None,
        wrapper: Optional[list[str]] = None,
    ) -> Figures:
        """Runs one measure, which also reads its trace back, and adds the bytes per event."""
        trace = self.trace(trace_of or name)
        if measure != "read":
            self.remove(name)
        command = [str(self.programs[name].path), measure, str(trace), values, str(threads), str(events)]
        done = subprocess.run(
            (wrapper or []) + command, env=self.environment(name, settings), text=True, capture_output=True
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        words = [line.split() for line in done.stdout.splitlines()]
        figures = {pair[0]: float(pair[1]) for pair in words if len(pair) == 2}
        files = [path for path in trace.rglob("*") if path.is_file()] if trace.is_dir() else [trace]
        figures["bytes"] = sum(path.stat().st_size for path in files) / (events * threads)
        if measure != "read" and not keep:
            self.remove(name)
        return figures


def baseline_tool(name: str) -> Optional[str]:
    """The path of something that the other commit's build has made, if there is one."""
    return str(BASELINE / "build/main" / name) if BASELINE and (BASELINE / "build/main" / name).exists() else None


def in_turn(jobs: dict[str, Job], rounds: int = ROUNDS, pick: Pick = statistics.median) -> dict[str, Figures]:
    """Runs the jobs one after another, several times over, and picks one value of each figure."""
    results = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {
        name: {key: pick([result[name][key] for result in results]) for key in results[0][name]}
        for name in jobs
    }


def timed(rig: Rig, command: list[str], output: Optional[IO[bytes]] = None, stderr: Optional[int] = None) -> Figures:
    """Gives a command's seconds and its largest resident bytes."""
    resident = rig.folder / "resident.txt"
    start = time.monotonic()
    # A child of Python starts with Python's own resident size as its largest.
    child = subprocess.Popen(
        ["time", "-f%M", "-o", str(resident), *command], stdout=output or subprocess.DEVNULL, stderr=stderr, cwd=rig.folder
    )
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{' '.join(command[:12])} failed")
    cpu = {"user": usage.ru_utime, "cpu": usage.ru_utime + usage.ru_stime}
    return cpu | {"wall": wall, "resident": float(resident.read_text()) * 1024}


def measure(rig: Rig, command: list[str], stderr: Optional[int] = None) -> tuple[Figures, str]:
    """Gives the same, and what it printed."""
    output = rig.folder / "answer.txt"
    with output.open("wb") as file:
        figures = timed(rig, command, file, stderr)
    return figures, output.read_text(errors="replace")


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def row(label: str, result: str, target: str = "", is_met: Optional[bool] = None) -> None:
    verdict = "" if is_met is None else f"{'met' if is_met else 'MISSED'}: {target}"
    print(f"  {label:<36} {result:<58} {verdict}".rstrip(), flush=True)
