"""Decodes the bitmaps of a made-up pool and checks their cells. Usage: pixels.py"""

from itertools import groupby

from oddities import BASE, alloc, trace
from png import decode
from traces import Event, ask, expect

CELL_PIXELS, COLUMNS = 4, 256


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
