"""Scripts that allocate much. Usage: python_scripts.py NAME FILE; FILE gets the CPU seconds after the imports."""

import ast
import json
import sys
import time
from collections.abc import Callable

import numpy


def descend(depth: int, work: Callable[[], object]) -> object:
    return descend(depth - 1, work) if depth else work()


def arrays() -> None:
    """A stencil on small arrays, ten calls deep: each temporary comes from malloc."""

    def relax() -> None:
        field = numpy.linspace(0, 1, 300)
        for _ in range(150000):
            field[1:-1] = 0.5 * (field[2:] + field[:-2]) + 1e-9 * field[1:-1]

    descend(10, relax)


def records() -> None:
    """Many small objects, and texts that are too large for Python's own allocator."""
    for _ in range(6000):
        rows = [{"id": i, "name": f"n{i}" * 200, "tags": [str(j) for j in range(4)]} for i in range(20)]
        json.loads(json.dumps(rows))


def trees() -> None:
    """Recursion through many functions, whose stacks seldom repeat."""
    with open(ast.__file__, encoding="utf-8") as file:
        source = file.read()
    for _ in range(12):
        source = ast.unparse(ast.parse(source))


start = time.process_time()
{"nothing": lambda: None, "arrays": arrays, "records": records, "trees": trees}[sys.argv[1]]()
with open(sys.argv[2], "w", encoding="utf-8") as output:
    print(time.process_time() - start, file=output)
