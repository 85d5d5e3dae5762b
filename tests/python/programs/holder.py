"""Holds objects from several lines. Given "tracemalloc", prints what that finds for each line."""

import json
import os
import sys

if "tracemalloc" in sys.argv:
    import tracemalloc

    tracemalloc.start()


class Point:
    __slots__ = "x", "y"


def fill():
    numbers = [1000 + i for i in range(20000)]
    texts = [str(i) * 9 for i in range(10000)]
    points = [Point() for _ in range(5000)]
    large = [bytes(600 + i) for i in range(1000)]
    grown = [bytearray() for _ in range(1000)]
    for length, buffer in enumerate(grown):
        for _ in range(length // 50):
            buffer += b"x" * 50
    return numbers, texts, points, large, grown


held = [fill()]
if "numpy" in sys.argv:
    import numpy

    held.append(numpy.zeros((1000, 1000)))
    held.append(held[-1][:500] + 1)
if "tracemalloc" in sys.argv:
    lines = tracemalloc.take_snapshot().statistics("lineno")
    print(json.dumps([(s.traceback[0].lineno, s.size, s.count) for s in lines if s.traceback[0].filename == __file__]))
if "memray" not in sys.argv:
    sys.stdout.flush()
    os._exit(0)
