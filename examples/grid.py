"""A script with one large block, and many small objects."""


def read_grid(cells: int) -> bytes:
    return bytes(cells)


def label(count: int) -> list[str]:
    return list(map(str, range(1_000_000, 1_000_000 + count)))


grid = read_grid(50_000_000)
labels = label(100_000)
