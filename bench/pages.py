"""What page samples cost a program with a heap of 10 GB. BENCH_HEAP gives another size, in bytes."""

import os
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rig import ROUNDS, Figures, Rig, heading, in_turn, row, timed

HEAP = int(os.environ.get("BENCH_HEAP", 10**10))
SWEEPS = 3
WAYS = {"untraced": None, "default": [], "--trace=pages": ["--trace=pages"]}
CHUNK_PAGES, DURATION, RESIDENT, FIRST_LIST = 16, 6, 7, 20


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Gives the number, and where the next begins."""
    size = (data[at] & -data[at]).bit_length()
    if not size:
        return int.from_bytes(data[at + 1 : at + 9], "little"), at + 9
    return int.from_bytes(data[at : at + size], "little") >> size, at + size


def samples_in(path: Path) -> Iterator[dict[int, int]]:
    """Gives the numbers that each page sample starts with, by their tags, and its size as tag 0."""
    data, chunk = path.read_bytes(), 80
    while chunk < len(data):
        kind, _, size = struct.unpack_from("<HHI", data, chunk + 4)
        facts, at = {0: size}, chunk + 24
        while kind == CHUNK_PAGES:
            tag, at = varint(data, at)
            if tag >= FIRST_LIST:
                yield facts
                break
            facts[tag], at = varint(data, varint(data, at)[1])
        chunk += 24 + size


def run_once(rig: Rig, way: str) -> Figures:
    command, options = [str(rig.programs["pages"].path), str(HEAP), str(SWEEPS)], WAYS[way]
    if options is None:
        return timed(rig, command)
    figures = timed(rig, [rig.tool("litl_record"), *options, "-o", str(rig.trace("pages")), "--", *command])
    samples = list(samples_in(rig.trace("pages")))
    rig.remove("pages")
    if max((sample[RESIDENT] for sample in samples), default=0) < HEAP and options:
        raise SystemExit(f"with {way}, no sample has the whole heap")
    own = sum(sample[DURATION] for sample in samples) / 1e9
    return figures | {"own": own, "count": len(samples), "bytes": sum(sample[0] for sample in samples)}


def run(rig: Rig) -> None:
    heading(f"Page samples: a heap of {HEAP / 1e9:g} GB that is filled, swept {SWEEPS} times and freed")
    rig.compile("pages", "pages.c", [])
    results = in_turn({way: partial(run_once, rig, way) for way in WAYS}, min(ROUNDS, 3))
    plain = results.pop("untraced")
    row("untraced", f"{plain['wall']:.2f} s")
    for way, got in results.items():
        row(way, f"{got['wall'] / plain['wall']:.3f}x the time, {got['cpu'] / plain['cpu']:.3f}x the CPU time")
        # Runs differ by more than the target, so it is judged by the CPU time that the recorder has measured.
        share, most = got["own"] / plain["wall"], 0.01 if WAYS[way] else 0.005
        text = f"{got['count']:.0f} in {got['own'] * 1e3:.1f} ms, {share:.2%} of the run; {got['bytes'] / 1024:.0f} KiB"
        row("  its samples", text, f"at most {most:.1%}", share <= most)
