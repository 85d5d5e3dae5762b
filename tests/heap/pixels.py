"""Decodes the bitmaps of a made-up pool and checks their cells. Usage: pixels.py"""

import struct
import zlib
from itertools import groupby
from pathlib import Path

from oddities import BASE, alloc, trace
from traces import Event, ask, expect

CELL_PIXELS, COLUMNS = 4, 256


def predict(method, left, above, corner):
    nearest = min((left, above, corner), key=lambda value: abs(left + above - corner - value))
    return (0, left, above, (left + above) // 2, nearest)[method]


def decode(path):
    """Gives rows of colours such as #2a6fb0."""
    data, chunks = Path(path).read_bytes(), {}
    expect(data[:8], b"\x89PNG\r\n\x1a\n")
    while data := data[0 if chunks else 8 :]:
        size = int.from_bytes(data[:4], "big")
        expect(zlib.crc32(data[4 : 8 + size]), int.from_bytes(data[8 + size : 12 + size], "big"))
        chunks[data[4:8]] = chunks.get(data[4:8], b"") + data[8 : 8 + size]
        data = data[12 + size :]
    width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    expect(form, [8, 2, 0, 0, 0])
    data, rows, above = zlib.decompress(chunks[b"IDAT"]), [], bytes(3 + 3 * width)
    for start in range(0, height * (1 + 3 * width), 1 + 3 * width):
        row = bytearray(3) + data[start + 1 : start + 1 + 3 * width]
        if data[start] == 2 and not any(row):
            row = above
        else:
            for at in range(3, len(row)):
                row[at] = (row[at] + predict(data[start], row[at - 3], above[at], above[at - 3])) % 256
        rows.append(["#" + row[at : at + 3].hex() for at in range(3, len(row), 3)])
        above = row
    return rows


def runs_of_cells(path, colouring):
    """Gives each run's label and bytes. The map is found by its first cell, which is free."""
    answer = ask("bitmap", "--heap=pool", f"--color={colouring}", "-o", "map.png", path)
    rows, labels = decode("map.png"), {entry["color"]: entry["label"] for entry in answer["legend"]}
    expect((len(rows[0]), len(rows)), (answer["width"], answer["height"]))
    free = next(colour for colour, label in labels.items() if label == "free")
    top = next(y for y, row in enumerate(rows) if free in row)
    left, cells = rows[top].index(free), []
    for row in rows[top : top + 3 * CELL_PIXELS : CELL_PIXELS]:
        cells += row[left : left + COLUMNS * CELL_PIXELS : CELL_PIXELS]
    swatches = {colour for row in rows[top + 3 * CELL_PIXELS :] for colour in row[:left]}
    assert set(labels) - {"#ffffff"} <= swatches, "the legend lacks a colour"
    return [(labels[colour], len(list(run)) * answer["cell_bytes"]) for colour, run in groupby(cells)][:-1]


FAR = BASE + (1 << 40)
regions = [Event(0, "region_add", "pool", BASE, 4096), Event(0, "region_add", "pool", FAR, 1024)]
blocks = [alloc(BASE + 1024, 2054, "mesh", heap="pool"), alloc(FAR, 514, "halo", heap="pool")]
pool = trace(*regions, *blocks)
fold = [("free", 1016), ("a gap, folded", 16)]
expect(
    runs_of_cells(pool, "state"),
    [("free", 1024), ("used", 2048), ("half used or more", 8), *fold, ("used", 512), ("less than half used", 8), ("free", 504)],
)
sites = runs_of_cells(pool, "site")
expect(sites, [("free", 1024), ("2.0 KiB: mesh at mesh.c:7", 2056), *fold, ("514 B: halo at halo.c:7", 520), ("free", 504)])
ages = runs_of_cells(pool, "age")
expect([size for _, size in ages], [size for _, size in sites])
assert ages[1][0].startswith("0.835 us to") and ages[4][0].startswith("0.000 us to"), ages
