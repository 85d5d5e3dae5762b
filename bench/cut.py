"""The time to cut 1% from an archive of spans, beside the time to read it."""

import json
import os
import subprocess
from functools import partial

from rig import HERE, Figures, Rig, heading, in_turn, measure, row, timed

BYTES = int(float(os.environ.get("BENCH_CUT_BYTES", "2e9")))
RANKS = 2
WINDOWS = {"start": 0.0, "middle": 0.495, "end": 0.99}


def record(rig: Rig, events: int) -> int:
    """Gives the archive's size. The ranks run at once, so that a window has a part of each."""
    folder, archive = rig.trace("cut ranks"), rig.trace("cut")
    rig.remove("cut")
    folder.mkdir()
    ranks = []
    for rank in range(RANKS):
        settings = {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(RANKS)}
        command = [str(rig.programs["spans"].path), str(folder / f"r{rank}.litl"), str(events // RANKS)]
        ranks.append(subprocess.Popen(command, env=rig.environment("spans", settings)))
    if any([rank.wait() for rank in ranks]):
        raise SystemExit("a rank failed")
    subprocess.run([rig.tool("litl_merge"), "-o", str(archive), str(folder)], check=True)
    rig.remove("cut ranks")
    with archive.open("rb") as file:
        os.fsync(file.fileno())
    return archive.stat().st_size


def regions(rig: Rig, *words: str) -> list[dict[str, object]]:
    answer = json.loads(measure(rig, [rig.tool("litl_profile"), "flat", "--json", *words])[1])
    return [region | {"unended": None} for region in answer["regions"]]  # a cut cannot know that


def cut(rig: Rig, window: list[str]) -> Figures:
    rig.remove("part")
    figures = timed(rig, [rig.tool("litl_cut"), *window, "-o", str(rig.trace("part")), str(rig.trace("cut"))])
    return figures | {"size": rig.trace("part").stat().st_size}


def run(rig: Rig) -> None:
    heading("litl_cut: 1% of the time of an archive of spans, against reading all of it")
    include, library = [f"-I{HERE.parent}/src/include"], rig.folder.parent / ".libs"
    rig.compile("spans", "profile.c", include, library)
    rig.compile("read_all", "read_all.c", [*include, f"-Wl,-rpath,{library}"], library)
    sample = 2_000_000
    size = record(rig, sample * BYTES // record(rig, sample))
    archive = str(rig.trace("cut"))
    reader, text = measure(rig, [str(rig.programs["read_all"].path), archive])
    events, first, last = map(int, text.split())
    flat = timed(rig, [rig.tool("litl_profile"), "flat", archive])
    row(f"{size / 1e9:.2f} GB, {events / 1e6:.0f} million events", f"litl_reader.h {reader['wall']:.2f} s; litl_profile flat {flat['wall']:.2f} s")
    for name, start in WINDOWS.items():
        times = [first + int((last - first) * part) for part in (start, start + 0.01)]
        window = [f"--from=@{times[0]}", f"--until=@{times[1]}"]
        figures = in_turn({name: partial(cut, rig, window)}, 3)[name]
        if regions(rig, str(rig.trace("part"))) != regions(rig, *window, archive):
            raise SystemExit(f"the cut at the {name} has other regions than the archive")
        share = figures["wall"] / reader["wall"]
        text = f"{figures['wall'] * 1e3:.0f} ms, {figures['size'] / 1e6:.0f} MB: {share:.1%} of reading, {figures['wall'] / flat['wall']:.1%} of flat"
        row(f"a window at the {name}", text, "5% of reading", share <= 0.05)
    rig.remove("part")
    rig.remove("cut")
