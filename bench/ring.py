"""A ring through a long run, and under kills."""

import importlib.util
import os
import random
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rig import HERE, Rig, heading, row

TESTS = HERE.parent / "tests/ring"
MIB = 1 << 20
SIZE = 64 * MIB
EVENTS = 1_000_000_000
KILLS = 200


def load_checks() -> Any:
    """The tests' own, which know what the programs do."""
    spec = importlib.util.spec_from_file_location("ring_checks", TESTS / "checks.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def resident(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def watch(checks: Any, recorder: subprocess.Popen) -> list[tuple[int, int]]:
    """Gives the disk and the memory, from the first lap's end until the threads are done."""
    samples = []
    while recorder.poll() is None:
        time.sleep(0.05)
        try:
            if checks.is_wrapping():
                sample = checks.disk(), resident(checks.progress()[0])
                samples += [sample] if max(checks.progress()[1:]) < EVENTS // 6 else []
        except OSError:
            pass
    return samples


def soak(rig: Rig, checks: Any) -> None:
    heading(f"{EVENTS // 10**6:,} million events of two threads through a ring of {SIZE // MIB} MiB; two in three are the heap's")
    # A step is an event, an allocation and a free.
    command = ["litl_record", f"--ring={SIZE}", "-o", "run.litl", str(rig.programs["counting"].path), "2", str(EVENTS // 6 + 1)]
    start = time.monotonic()
    recorder = subprocess.Popen(command)
    samples = watch(checks, recorder)
    if recorder.returncode or len(samples) < 2:
        raise SystemExit(f"{' '.join(command)} failed")
    seconds = time.monotonic() - start
    for label, values in zip(("disk, with the side file", "resident memory"), zip(*samples)):
        text = f"{values[0] / MIB:.2f} MiB after the first lap; at most {max(values) / MIB:.2f} MiB later"
        is_flat = max(values) <= values[0] + MIB // 2 and ("disk" not in label or max(values) <= SIZE)
        row(label, text, "flat", is_flat)
    found = checks.leaks()
    is_right = found["keep_early"][0] == checks.KEPT and found["pass_on"][0] == checks.SLOTS
    text = f"{found['keep_early'][0]} from the start and {found['pass_on'][0]} new, after {seconds:.0f} s"
    row("live blocks at the end", text, f"{checks.KEPT} and {checks.SLOTS}", is_right)


def kills(rig: Rig, checks: Any) -> None:
    heading(f"{KILLS} kills at random moments of wrapping rings of 128 to 512 KiB, with 1 to 4 threads")
    chance, whole, steps = random.Random(), 0, 0
    for _ in range(KILLS):
        size, threads = chance.choice((128, 256, 512)) << 10, chance.randint(1, 4)
        try:
            steps += checks.kill_once(chance, str(rig.programs["counting"].path), size, threads)[0]
            whole += 1
        except AssertionError as failure:
            print(f"  {size} bytes, {threads} threads: {str(failure)[:300]}", flush=True)
    text = f"{whole} of {KILLS}; {3 * steps // max(whole, 1):,} events kept on average"
    row("readable, no gap, and the right heap", text, "all", whole == KILLS)


def in_own_folder(rig: Rig, measure: Callable[[Rig, Any], None]) -> None:
    library = Path(rig.tool(".libs"))
    flags = ["-g", "-fno-builtin", f"-I{HERE.parent}/src/include", f"-Wl,-rpath,{library}"]
    rig.compile("counting", "../tests/ring/programs/counting.c", flags, library)
    checks, folder, before, path = load_checks(), rig.folder / "ring", Path.cwd(), os.environ["PATH"]
    folder.mkdir()
    os.chdir(folder)
    os.environ["PATH"] = f"{library.parent}:{path}"
    try:
        measure(rig, checks)
    finally:
        os.environ["PATH"] = path
        os.chdir(before)
        shutil.rmtree(folder)


def run_soak(rig: Rig) -> None:
    in_own_folder(rig, soak)


def run_kills(rig: Rig) -> None:
    in_own_folder(rig, kills)
