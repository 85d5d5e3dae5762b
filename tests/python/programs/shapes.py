"""Allocates from every kind of frame."""

import asyncio
import multiprocessing
import threading

from witness import claim

bytes(claim())


class Solver:
    def __init__(self):
        bytes(claim())

    def __add__(self, other):
        return [bytes(claim()) for _ in range(2)]

    @property
    def größe_東京(self):
        return sorted([1, 2], key=lambda _: bytes(claim()))

    def __del__(self):
        bytes(claim())


def closure(depth):
    def inner():
        return closure(depth - 1) if depth else bytes(claim())

    return inner()


def producer():
    yield bytes(claim())
    try:
        yield bytes(claim())
    except KeyError:
        yield bytes(claim())


def relay():
    yield from producer()


def generators():
    list(relay())
    thrown = relay()
    next(thrown), next(thrown)
    thrown.throw(KeyError)


async def task():
    for _ in range(2):
        bytes(claim())
        await asyncio.sleep(0)


async def tasks():
    await asyncio.gather(task(), task())


def generated():
    """Each code object takes the place of the last, with the same bytecode on another line."""
    for gap in 0, 1, 2, 3, 130, 300, 5000, 2:
        exec(compile("\n" * gap + "bytes(claim())", "<made>", "exec"))
    for name in "a/é.py", "a/€.py", "a/\U0001f40d.py", "x" * 3000, "8 bytes!":
        exec(compile("x = 0\n" + "x = -x; " * 200 + "\nfor _ in 1, 2:\n  bytes(claim())" + "\n" * 200 + "  x = 1", name, "exec"))


def work():
    closure(1)


def main():
    solver = Solver()
    solver + solver.größe_東京
    del solver
    closure(40)
    generators()
    asyncio.run(tasks())
    generated()
    for _ in range(3):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=work)
        child.start()
        child.join()


if __name__ == "__main__":
    main()
